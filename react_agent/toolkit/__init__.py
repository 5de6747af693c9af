"""What a tool is: `Tool`, its schema and its checks. The built-in tools are in `tools`."""
