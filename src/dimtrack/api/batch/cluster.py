"""Jobs on a Dask cluster whose workers see the same files as this machine."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dimtrack.api.batch.job import Job, Outcome, try_job
from dimtrack.api.batch.threads import limit_threads
from dimtrack.detection.settings import NO_VERIFIER
from dimtrack.errors import InputError
from dimtrack.nets.shipped import shipped_names

CONNECT_SECONDS = 10
WORKER_SECONDS = 600  # a batch system may take a while to start the first worker


def run_on_cluster(jobs: list[Job], scheduler: str) -> Iterator[tuple[int, Outcome]]:
    """Each job's index and outcome, as they finish. Dask moves a lost worker's job to another."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'dimtrack[dask]'") from None

    with Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False) as client:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
        futures = {
            client.submit(_run_on_worker, _anchored(job), pure=False): index
            for index, job in enumerate(jobs)
        }
        for future in as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
            except Exception as error:
                outcome = Outcome("failed", error=f"the cluster lost it ({type(error).__name__})")
            # Dask would repeat a finished job that is still held, if its worker died.
            yield futures.pop(future), outcome


def _run_on_worker(job: Job) -> Outcome:
    """Run `job` on its share of the cores, which all the worker threads on this host divide."""
    from distributed import get_client, get_worker

    workers = get_client().scheduler_info(n_workers=-1)["workers"]
    host = workers[get_worker().address]["host"]
    limit_threads(sum(worker["nthreads"] for worker in workers.values() if worker["host"] == host))
    return try_job(job)


def _anchored(job: Job) -> Job:
    """The job with absolute paths, since workers have their own working directories."""
    model, verifier = map(_anchored_name, (job.networks.model, job.networks.verifier))
    return replace(
        job,
        recording=tuple(path.absolute() for path in job.recording),
        folder=job.folder.absolute(),
        inputs=tuple(path.absolute() for path in job.inputs),
        networks=job.networks._replace(model=model, verifier=verifier),
    )


def _anchored_name(name: str) -> str:
    is_file = name not in (*shipped_names(), NO_VERIFIER) and Path(name).is_file()
    return str(Path(name).absolute()) if is_file else name
