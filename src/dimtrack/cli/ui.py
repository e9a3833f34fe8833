"""``dimtrack ui``: the MLflow UI on this project's store."""

from dimtrack.cli import parser_for


def main(argv: list[str]) -> None:
    parser = parser_for("ui")
    parser.add_argument("--port", type=int, help="default: 5000, or a free port if that is taken")
    args = parser.parse_args(argv)

    from dimtrack.tracking.store import Store
    from dimtrack.tracking.sweeps import close_abandoned
    from dimtrack.tracking.ui import serve
    from dimtrack.tracking.views import newest_launch, save_view, view_link

    def links(address: str) -> str:
        charts, table = (view_link(store, launch, address, mode) for mode in ("CHART", "TABLE"))
        return charts if charts == table else f"{charts}\nAs a table: {table}"

    store = Store.from_environment()
    if store.uri.startswith("databricks"):
        print("Databricks has its own UI, under Experiments in your workspace.")
        return
    launch = newest_launch(store)
    if store.uri.startswith(("http://", "https://")):
        print(f"The tracking server has its own UI: {links(store.uri)}")
        return
    if store.database and launch:  # a shared store is only read
        close_abandoned(store)
        save_view(store, launch)
    with serve(store, args.port) as (address, server):
        print(f"Open {links(address)}\nCtrl-C stops the server.", flush=True)
        raise OSError(f"the MLflow server stopped with exit code {server.wait()}")
