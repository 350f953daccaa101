"""`voxtune studio`."""

import sys
from typing import Annotated

import typer


def studio(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Default: 8765, or the next that is free.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open it in the browser, or only print its address.")] = True,
) -> None:
    """Do the whole job in a browser. Ctrl-C closes the Studio, and jobs run on."""
    import threading
    import webbrowser

    from voxtune.home import default_home
    from voxtune.local.studio import run_studio

    def announce(link: str) -> None:
        print(f"The Studio is at {link.partition('/sign-in')[0]}. This link signs you in, once:", file=sys.stderr)
        print(link, flush=True)
        if browser:
            # A browser that was not running may return only when it is closed.
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    run_studio(default_home(), port, announce, lambda notice: print(notice, file=sys.stderr, flush=True))
