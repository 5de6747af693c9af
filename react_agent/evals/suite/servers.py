"""A company's computers."""

from react_agent.errors import ToolError
from react_agent.evals.suite.lookup import look_up

_SERVICES = {
    "billing": ("node-17", "Falcon"),
    "search": ("node-42", "Otter"),
    "mailer": ("node-63", "Lynx"),
}
_HOSTS = {"node-17": (384, "Tromberg"), "node-42": (256, "Quenley"), "node-63": (640, "Ashvale")}
_LEADS = {"Falcon": "Yusuf Demir", "Otter": "Carla Weiss", "Lynx": "Hiro Banks"}
_PAGERS = {"Yusuf Demir": 7731, "Carla Weiss": 7408, "Hiro Banks": 7952}


def _service(name: str) -> tuple[str, str]:
    return look_up(_SERVICES, name.casefold().removesuffix(" service"), "Service {} was not found.")


def describe_service(service: str) -> str:
    """Show the host that a service runs on and the team that owns it."""
    host, team = _service(service)
    return f"host={host}, team={team}"


def describe_host(host: str) -> str:
    """Show a host's memory and data centre."""
    if host.strip() == "node-08":
        raise ToolError("That host was retired and is now node-63.")
    memory, site = look_up(_HOSTS, host, "Host {} was not found.")
    return f"{memory} GB of memory, in the {site} data centre"


def team_lead(team: str) -> str:
    """Show who leads a team."""
    return look_up(_LEADS, team.casefold().removesuffix(" team"), "Team {} was not found.")


def pager_number(person: str) -> int:
    """Show a person's pager number."""
    return look_up(_PAGERS, person, "Person {} was not found.")


def count_errors(service: str, hours: int) -> str:
    """Count a service's errors over the last few hours."""
    return f"{_HOSTS[_service(service)[0]][0] // 8 * hours + 9} errors"
