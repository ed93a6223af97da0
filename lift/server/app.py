"""The HTTP routes."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from lift.errors import LiftError, NoSubjectError, TooLargeError
from lift.lifter import Lifter
from lift.server.guard import Guard
from lift.server.limits import Limits
from lift.server.schema import CutoutOptions, GateOptions, Kept, Problem, Subjects
from lift.server.service import Service, gated

T = TypeVar("T")
PAGE = Path(__file__).parent / "page"
# Two, so that one photo can be decoded while another is in the network.
WORKERS = 2
BINARY = {"schema": {"type": "string", "format": "binary"}}
TAKES_A_PHOTO = {"requestBody": {"required": True, "description": "The photo's file", "content": {"image/*": BINARY}}}
GIVES_A_PICTURE: dict[int | str, dict[str, Any]] = {200: {"description": "The picture", "content": {"image/*": BINARY}}}
PROBLEMS = {
    400: "An option is wrong",
    403: "Another site's page, or a foreign Host header",
    404: "The photo is not kept any more",
    408: "The upload is too slow",
    413: "The upload or the picture is too large",
    415: "The body is not a readable photo",
    422: "There is no subject",
    503: "Too many requests are waiting",
}


async def read_upload(request: Request) -> bytes:
    """The bare body: a form's files would be spooled to disk."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the photo as the whole body, not as a form: curl --data-binary @photo.jpg")
    try:
        return await request.body()
    except ClientDisconnect:
        raise HTTPException(400, "the upload was cut short") from None


Upload = Annotated[bytes, Depends(read_upload)]


def explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return JSONResponse({"detail": "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())}, 400)
    status = 422 if isinstance(error, NoSubjectError) else 413 if isinstance(error, TooLargeError) else 400
    return JSONResponse({"detail": str(error)}, status)


def api_routes(service: Service) -> APIRouter:
    problems: dict[int | str, dict[str, Any]] = {
        status: {"model": Problem, "description": text} for status, text in PROBLEMS.items()
    }
    api, pool = APIRouter(prefix="/api", responses=problems), ThreadPoolExecutor(WORKERS)

    async def work(task: Callable[[], T]) -> T:
        return await asyncio.wrap_future(pool.submit(task))

    @api.post("/cutout", openapi_extra=TAKES_A_PHOTO, responses=GIVES_A_PICTURE, response_class=Response)
    async def cutout(upload: Upload, options: Annotated[CutoutOptions, Query()]) -> Response:
        """Send a photo; get its cutout."""
        return await work(lambda: service.cutout(service.lift(upload, options).result, options))

    @api.post("/subjects", openapi_extra=TAKES_A_PHOTO)
    async def subjects(upload: Upload, options: Annotated[GateOptions, Query()]) -> Subjects:
        """Send a photo; get the confidence, and each separate subject's box and score."""
        return await work(lambda: service.subjects(service.lift(upload, options)))

    @api.post("/photos", openapi_extra=TAKES_A_PHOTO, status_code=201)
    async def keep_photo(upload: Upload, options: Annotated[GateOptions, Query()]) -> Kept:
        """Keep a photo in memory, to ask for several cutouts of it without sending it again."""
        return await work(lambda: service.keep(service.lift(upload, options)))

    @api.post("/photos/{id}/cutout", responses=GIVES_A_PICTURE, response_class=Response)
    async def kept_cutout(id: str, options: Annotated[CutoutOptions, Query()]) -> Response:
        """A cutout of a kept photo."""
        return await work(lambda: service.cutout(gated(service.kept(id).result, options), options))

    @api.post("/photos/{id}/preview", responses=GIVES_A_PICTURE, response_class=Response)
    async def kept_preview(id: str) -> Response:
        """A kept photo, upright, as a JPEG that any browser can show."""
        return await work(lambda: service.preview(service.kept(id).photo))

    @api.delete("/photos/{id}", status_code=204)
    async def forget_photo(id: str) -> None:
        """Drop a kept photo."""
        service.shelf.discard(id)

    return api


def create_app(lifter: Lifter, names: Collection[str] = ("localhost",), limits: Limits = Limits()) -> FastAPI:  # noqa: B008
    service = Service(lifter, limits)

    async def sweep_shelf() -> None:
        while True:
            await asyncio.sleep(limits.kept_seconds / 30)
            service.shelf.sweep()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        sweeping = asyncio.create_task(sweep_shelf())
        yield
        sweeping.cancel()

    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="lift", version=version("subject-lift"), docs_url=None, redoc_url=None, lifespan=lifespan)
    app.add_middleware(Guard, names=names, limits=limits)
    app.add_exception_handler(LiftError, explain)
    app.add_exception_handler(RequestValidationError, explain)
    app.include_router(api_routes(service))
    app.get("/docs", include_in_schema=False)(lambda: FileResponse(PAGE / "docs.html"))
    app.mount("/", StaticFiles(directory=PAGE, html=True))
    return app
