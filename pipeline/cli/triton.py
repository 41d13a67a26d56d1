"""`tcpn triton`."""

import sys
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.display import count, need_extra, plain

if TYPE_CHECKING:
    from pipeline.models.backend import Backend
    from pipeline.models.folder import Model

triton = typer.Typer(name="triton", no_args_is_help=True, help="Serve a model with Triton.")

Address = Annotated[str, typer.Argument(metavar="HOST:PORT", help="The server's gRPC address, after grpcs:// for TLS.")]
ModelLocation = Annotated[
    str | None, typer.Option("--model", metavar="MODEL", help="A model or registry.", show_default="the bundled model")
]


@triton.command()
def build(
    out: Annotated[str, typer.Option(metavar="REPOSITORY", help="The server's model repository, a folder.")],
    model: ModelLocation = None,
    cpu: Annotated[bool, typer.Option("--cpu", help="Write the CPU form instead of TensorRT plans.")] = False,
    follow: Annotated[bool, typer.Option("--follow", help="Keep running, and add each promoted version.")] = False,
) -> None:
    """Add a model to a Triton repository. Run it on the serving machine, since plans suit one GPU."""
    from pipeline.storage.models import load_model, model_store

    with need_extra("triton"):
        from pipeline.serving.triton import following
        from pipeline.serving.triton.repository import build_repository

    def add(loaded: "Model") -> None:
        build_repository(loaded, out, cpu)
        print(f"Wrote model {loaded.version} to {out}, as {'the CPU form' if cpu else 'TensorRT plans'}.", flush=True)

    if follow:
        following.follow(model_store(model), add, lambda warning: print(warning, file=sys.stderr))
    add(load_model(model))


@triton.command()
def load(address: Address, model: ModelLocation = None) -> None:
    """Have a running server load a model from its repository, and wait until it is served. Other versions stay."""
    from pipeline.serving.triton.server import Server
    from pipeline.storage.models import load_model

    loaded = load_model(model)
    with closing(Server(address)) as server:
        server.load(loaded)
    print(f"Triton at {address} serves model {loaded.version}.")


@triton.command()
def check(
    address: Address,
    documents: Annotated[
        str | None, typer.Argument(metavar="[DOCUMENTS]", help="A file, folder or s3:// prefix to compare values on.")
    ] = None,
    model: ModelLocation = None,
    wait: Annotated[float, typer.Option(metavar="SECONDS", min=0, help="How long the server may take to start.")] = 0,
) -> None:
    """Compare a live server with the embedded model, on every size of page.

    Exit status: 0 they agree; 1 they differ; 2 no comparison could be made.
    """
    from pipeline.serving.triton.client import TritonBackend, require_served
    from pipeline.serving.triton.comparison import compare_buckets
    from pipeline.storage.models import load_model

    loaded, agrees = load_model(model), True
    require_served(address, loaded, wait)
    with closing(TritonBackend(address, loaded)) as backend:
        for size, gap, faults in compare_buckets(loaded, backend):
            verdict = ", ".join(faults) or "same"
            print(f"{size}: {verdict} (largest gap in a score {gap:.4f})")
            agrees &= not faults
        if documents is not None:
            for difference in _compare_documents(documents, loaded, backend):
                print(plain(difference))
                agrees = False
    print(f"Triton at {address} {'agrees with' if agrees else 'DIFFERS from'} model {loaded.version}.")
    raise typer.Exit(0 if agrees else 1)


def _compare_documents(location: str, model: "Model", backend: "Backend") -> Iterator[str]:
    from pipeline.batch.reading import read_texts
    from pipeline.core.errors import TcpnError
    from pipeline.extraction.extractor import Extractor
    from pipeline.serving.triton.comparison import differing_values

    embedded, served = Extractor(model), Extractor(model, backend)
    texts, failures = read_texts(location, None, pictures=model.manifest.needs_images)
    for document in failures:
        print(plain(f"{document}: cannot be read, and is left out"))
    for document, (_, text) in texts.items():
        if names := differing_values(embedded.extract(text), served.extract(text)):
            yield f"{document}: differs in {', '.join(names)}"
    if not texts:
        raise TcpnError(f"No document under {location} could be read.")
    print(f"Compared the values of {count(len(texts), 'document')}.")
