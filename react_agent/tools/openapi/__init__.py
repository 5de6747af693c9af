"""The client for services that an OpenAPI or Swagger document describes."""
