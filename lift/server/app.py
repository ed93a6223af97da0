"""The HTTP routes."""

from __future__ import annotations

import asyncio
import mimetypes
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from lift import __version__
from lift.errors import LiftError
from lift.lifter import Lifter
from lift.server.adapters import rembg, remove_bg
from lift.server.adapters.fields import NO_URLS
from lift.server.guard import Guard
from lift.server.limits import Limits
from lift.server.problems import REMBG_PATH, REMOVE_BG_PREFIX, explain
from lift.server.reference import CUTOUT_HEADERS, form_body, introduction
from lift.server.schema import CutoutOptions, Edits, GateOptions, Health, Kept, PhotoId, PreviewSide, Problem, Subjects
from lift.server.service import Service
from lift.server.uploads import read_upload
from lift.server.workers import Workers

PAGE = Path(__file__).parent / "page"
# Windows takes these from the registry, where scripts are often text/plain, and browsers then refuse to run them.
PAGE_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
BINARY = {"schema": {"type": "string", "format": "binary"}}
TAKES_A_PHOTO = {"requestBody": {"required": True, "description": "The photo's file", "content": {"image/*": BINARY}}}
GIVES_A_PICTURE: dict[int | str, dict[str, Any]] = {200: {"description": "The picture", "content": {"image/*": BINARY}}}
GIVES_A_CUTOUT: dict[int | str, dict[str, Any]] = {200: {**GIVES_A_PICTURE[200], "headers": CUTOUT_HEADERS}}
PROBLEMS = {
    400: "An option is wrong",
    403: "Another site's page, or a foreign Host header",
    404: "The photo is not kept any more",
    408: "The upload is too slow",
    413: "The upload or the picture is too large",
    415: "The body is not a readable photo",
    422: "There is no subject",
    500: "The device failed",
    503: "Too many requests are waiting",
}


Upload = Annotated[bytes, Depends(read_upload)]


def api_routes(service: Service, work: Workers) -> APIRouter:
    problems: dict[int | str, dict[str, Any]] = {
        status: {"model": Problem, "description": text} for status, text in PROBLEMS.items()
    }
    api = APIRouter(prefix="/api", responses=problems)

    @api.post("/cutout", openapi_extra=TAKES_A_PHOTO, responses=GIVES_A_CUTOUT, response_class=Response)
    async def cutout(request: Request, upload: Upload, options: Annotated[CutoutOptions, Query()]) -> Response:
        """Send a photo; get its cutout."""
        query = request.query_params.multi_items()
        return await work(request, lambda: service.cutout(service.lift(upload, options), options, query))

    @api.post("/subjects", openapi_extra=TAKES_A_PHOTO)
    async def subjects(request: Request, upload: Upload, options: Annotated[GateOptions, Query()]) -> Subjects:
        """Send a photo; get the confidence, and each separate subject's box, score and kind."""
        return await work(request, lambda: service.subjects(service.lift(upload, options)))

    @api.post("/photos", openapi_extra=TAKES_A_PHOTO, status_code=201)
    async def keep_photo(request: Request, upload: Upload, options: Annotated[GateOptions, Query()]) -> Kept:
        """Keep a photo in memory, to ask for several cutouts of it without sending it again."""
        return await work(request, lambda: service.keep(service.lift(upload, options)))

    @api.post("/photos/{id}/cutout", responses=GIVES_A_CUTOUT, response_class=Response)
    async def kept_cutout(
        request: Request, id: PhotoId, options: Annotated[CutoutOptions, Query()], body: Edits | None = None
    ) -> Response:
        """A cutout of a kept photo."""
        query = [*request.query_params.multi_items(), *(("edit", text) for text in (body.edits if body else ()))]
        return await work(request, lambda: service.cutout(service.kept(id), options, query))

    @api.post("/photos/{id}/preview", responses=GIVES_A_PICTURE, response_class=Response)
    async def kept_preview(request: Request, id: PhotoId, side: PreviewSide = 2048) -> Response:
        """A kept photo, upright, as a JPEG that any browser can show."""
        return await work(request, lambda: service.preview(service.kept(id).photo, side))

    @api.delete("/photos/{id}", status_code=204)
    async def forget_photo(id: PhotoId) -> None:
        """Drop a kept photo."""
        service.cache.discard(id)

    return api


def adapter_routes(service: Service, work: Workers) -> APIRouter:
    adapters = APIRouter(responses=GIVES_A_PICTURE, default_response_class=Response)

    @adapters.get(REMBG_PATH, include_in_schema=False)
    @adapters.post(REMBG_PATH, openapi_extra=form_body(rembg.RembgForm, "file"))
    async def as_rembg(request: Request) -> Response:
        """For clients of rembg's server. The fields and the errors are rembg's."""
        if request.method == "GET":
            raise HTTPException(400, f"url: {NO_URLS}")
        form = await rembg.RembgForm.of(request)
        return await work(request, lambda: rembg.remove(service, form))

    @adapters.post(f"{REMOVE_BG_PREFIX}removebg", openapi_extra=form_body(remove_bg.RemoveBgForm, "image_file"))
    async def as_remove_bg(request: Request) -> Response:
        """For clients of remove.bg. The fields and the errors are remove.bg's; no key is needed."""
        form = await remove_bg.RemoveBgForm.of(request)
        # Not "application/json, text/plain, */*", which some libraries send whatever their caller wants.
        as_json = request.headers.get("accept", "").split(";")[0].strip() == "application/json"
        return await work(request, lambda: remove_bg.remove(service, form, as_json))

    return adapters


def create_app(
    lifter: Lifter,
    names: Collection[str] = ("localhost",),
    limits: Limits = Limits(),  # noqa: B008
    origins: Collection[str] = (),
) -> FastAPI:
    service, work = Service(lifter, limits), Workers()

    async def sweep_cache() -> None:
        while True:
            await asyncio.sleep(limits.kept_seconds / 30)
            service.cache.sweep()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        sweeping = asyncio.create_task(sweep_cache())
        yield
        sweeping.cancel()

    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="lift", version=__version__, docs_url=None, redoc_url=None, lifespan=lifespan)
    app.description = introduction(limits)
    app.add_middleware(Guard, names=names, limits=limits, origins=origins)
    if origins:  # outside the guard, so that those pages can read its refusals too
        app.add_middleware(
            CORSMiddleware, allow_origins=[*origins], allow_methods=["*"], allow_headers=["*"], expose_headers=["*"]
        )
    for kind in (LiftError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, explain)
    app.include_router(api_routes(service, work))
    app.include_router(adapter_routes(service, work))

    @app.get("/health")
    async def health() -> Health:
        """Whether the server is up."""
        return Health(status="ok", version=__version__, device=lifter.device)

    app.get("/docs", include_in_schema=False)(lambda: FileResponse(PAGE / "docs.html"))
    for suffix, media_type in PAGE_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/", StaticFiles(directory=PAGE, html=True, follow_symlink=True))  # an install may be made of links
    return app
