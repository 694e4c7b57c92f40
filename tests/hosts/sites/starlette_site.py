from content import DOWNLOAD, page, page_in_pieces
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.routing import Route


async def fruit(request):
    topic = request.path_params["topic"]
    if "streamed" in request.query_params:
        return StreamingResponse(page_in_pieces(topic), media_type="text/html")
    return HTMLResponse(page(topic))


async def download(request):
    return Response(DOWNLOAD, media_type="application/octet-stream")


app = Starlette(
    routes=[Route("/fruit/{topic}", fruit), Route("/download", download)],
    middleware=[Middleware(GZipMiddleware)],
)
