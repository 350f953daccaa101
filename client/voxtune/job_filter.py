"""Which jobs a JobFilter lets through. The client applies it too, since a server of release 0.1.0 does not."""

from voxtune.v1.jobs_pb2 import Job, JobFilter


def matches(job: Job, wanted: JobFilter) -> bool:
    datasets = {each.dataset_id for sets in (job.spec.training_sets, job.spec.evaluation_sets) for each in sets}
    return (
        wanted.trainer in ("", job.spec.trainer)
        and (not wanted.states or job.state in wanted.states)
        and wanted.base.lower() in ("", job.plan.base.lower())
        and wanted.name.casefold() in job.name.casefold()
        and all(job.labels.get(key) == value for key, value in wanted.labels.items())
        and wanted.dataset in ("", *datasets, *job.dataset_names.values())
    )
