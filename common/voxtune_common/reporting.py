"""Where workers leave what a job's report shows, and the orchestrator finds it."""

# Artifacts in this folder are for the report alone, and are not listed.
REPORT_FOLDER = ".report/"
RECORDING, BASE, TUNED = "recording", "base", "tuned"
LIKENESS = "likeness"
# Before an error rate's name: that on held-out clips joined into one recording, and the mean of the two.
JOINED, MEAN = "joined_", "mean_"
# An EvaluateModelResponse with an evaluation's details.
DETAILS_PATH = f"{REPORT_FOLDER}details"


def samples_path(stage: str, step: int) -> str:
    return f"{REPORT_FOLDER}{stage}/step-{step}"
