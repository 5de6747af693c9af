"""Downloads a page, and puts each redirect through the address guard too."""

from contextlib import aclosing
from dataclasses import dataclass

import httpx

from react_agent.errors import UsageError
from react_agent.support.language import say
from react_agent.tools.web.call import WebCall
from react_agent.tools.web.guard import guarded_get
from react_agent.tools.web.limits import body_within, run_in_time

_MOST_MEGABYTES = 5
_MOST_REDIRECTS = 10
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; react-agent)", "Accept-Encoding": "gzip"}


@dataclass(frozen=True, kw_only=True)
class Download:
    url: str  # where the redirects ended
    content_type: str  # the whole header, as in "text/html; charset=gbk"
    body: bytes

    @property
    def media_type(self) -> str:
        return self.content_type.partition(";")[0].strip().lower()


def download(call: WebCall, address: str) -> Download:
    return run_in_time(call, _follow_redirects(address.strip().strip("<>")), server=say("The site"))


async def _follow_redirects(address: str) -> Download:
    try:
        url = httpx.URL(address if "://" in address else f"https://{address}")
        for _ in range(_MOST_REDIRECTS + 1):
            # A bare transport uses no proxy, which would look the name up again. It is new each
            # time, since a connection that was kept had been checked for another name.
            async with (
                httpx.AsyncHTTPTransport() as transport,
                aclosing(await guarded_get(transport, url, _HEADERS)) as response,
            ):
                if not response.has_redirect_location:
                    return await _read(url, response)
            url = url.join(response.headers["location"])
    except (httpx.InvalidURL, httpx.DecodingError, UnicodeError) as error:
        raise UsageError(
            say("Its address or its content is malformed ({!s:.100}).", error)
        ) from None
    raise UsageError(say("It redirects more than {} times.", _MOST_REDIRECTS))


async def _read(url: httpx.URL, response: httpx.Response) -> Download:
    if not response.is_success:
        raise UsageError(say("The site answered HTTP {}.", response.status_code))
    # httpx unpacks each chunk whole. Under one layer of gzip that is at most a thousand times its
    # size, but under these a few bytes could fill the memory.
    packing = response.headers.get("content-encoding", "").strip().lower()
    if "," in packing or packing in ("br", "zstd"):
        raise UsageError(say("It is packed as {:.40}, though only gzip was asked for.", packing))
    body = await body_within(response, _MOST_MEGABYTES)
    if body is None:
        raise UsageError(say("It is over the limit of {} MB.", _MOST_MEGABYTES))
    return Download(
        url=str(url.copy_with(userinfo=b"")),
        content_type=response.headers.get("content-type", ""),
        body=body,
    )
