"""What a filter lets through. The client applies it too, since an older server does not."""

from voxtune.v1.datasets_pb2 import Dataset, DatasetFilter
from voxtune.v1.jobs_pb2 import Job, JobFilter
from voxtune.v1.models_pb2 import Model, ModelFilter

Filter = JobFilter | DatasetFilter | ModelFilter


def job_matches(job: Job, wanted: JobFilter) -> bool:
    datasets = {each.dataset_id for sets in (job.spec.training_sets, job.spec.evaluation_sets) for each in sets}
    return (
        wanted.trainer in ("", job.spec.trainer)
        and (not wanted.states or job.state in wanted.states)
        and wanted.base.lower() in ("", job.plan.base.lower())
        and _is_so_named(job, wanted)
        and wanted.dataset in ("", *datasets, *job.dataset_names.values())
    )


def dataset_matches(dataset: Dataset, wanted: DatasetFilter) -> bool:
    return (not wanted.states or dataset.state in wanted.states) and _is_so_named(dataset, wanted)


def model_matches(model: Model, wanted: ModelFilter) -> bool:
    return wanted.trainer in ("", model.trainer) and _is_so_named(model, wanted)


def _is_so_named(resource: Job | Dataset | Model, wanted: Filter) -> bool:
    has_labels = all(resource.labels.get(key) == value for key, value in wanted.labels.items())
    return has_labels and wanted.name.casefold() in resource.name.casefold()
