"""The tools that ask a service on the web."""

from react_agent.tools.web.engines import has_search_key, search, search_wikipedia
from react_agent.tools.web.forecast import get_current_temperature, weather
from react_agent.tools.web.page import fetch_page

__all__ = ["fetch_page", "get_current_temperature", "has_search_key", "search", "search_wikipedia", "weather"]
