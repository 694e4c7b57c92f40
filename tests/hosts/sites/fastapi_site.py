from content import DOWNLOAD, page, page_in_pieces
from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse, StreamingResponse

app = FastAPI()


@app.middleware("http")
async def pass_on(request, call_next):
    """This kind of middleware turns every response into a stream."""
    return await call_next(request)


@app.get("/fruit/{topic}", response_class=HTMLResponse)
def fruit(topic: str, streamed: bool = False):
    if streamed:
        return StreamingResponse(page_in_pieces(topic), media_type="text/html")
    return page(topic)


@app.get("/download")
def download():
    return Response(DOWNLOAD, media_type="application/octet-stream")
