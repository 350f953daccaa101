"""The process of one check. Its one argument is a scratch folder that holds the order."""

import os
import sys
from importlib import import_module
from pathlib import Path

from voxtune.errors import DoesNotFit
from voxtune.internal.v1.selfcheck_pb2 import CHECK_VERDICT_FAILED, CHECK_VERDICT_NOT_RUN, CheckOrder, CheckResult
from voxtune_common.worker.pipes import WorkerPipes
from voxtune_hardware.selfcheck.cases import is_installed
from voxtune_hardware.selfcheck.checkout import remedy_for
from voxtune_hardware.selfcheck.supervisor import ORDER_FILE


def make_check(order: CheckOrder, scratch: Path) -> CheckResult:
    # torch takes seconds to load, and by now the process already ends with its parent.
    from voxtune_common.training.devices import reported
    from voxtune_hardware.selfcheck.bench import Bench, CheckFailed

    try:
        result: CheckResult = import_module(f"{__package__}.checks.{order.kind}").run(Bench(order, scratch))
        return result
    except CheckFailed as failure:
        return CheckResult(verdict=CHECK_VERDICT_FAILED, finding=str(failure))
    except DoesNotFit as refusal:
        return CheckResult(verdict=CHECK_VERDICT_NOT_RUN, finding=str(refusal))
    except Exception as error:
        # In an installation, jobs would fail for the lack of the package too.
        if isinstance(error, ModuleNotFoundError) and not is_installed():
            return CheckResult(verdict=CHECK_VERDICT_NOT_RUN, finding=remedy_for(error.name, order.trainer))
        return CheckResult(verdict=CHECK_VERDICT_FAILED, finding=f"{reported(error)}.")


def main() -> None:
    supervisor, scratch = WorkerPipes(on_line=lambda _: None), Path(sys.argv[1])
    result = make_check(CheckOrder.FromString((scratch / ORDER_FILE).read_bytes()), scratch)
    sys.stdout.flush()
    if os.environ.get("RANK", "0") == "0" or result.verdict == CHECK_VERDICT_FAILED:
        supervisor.send(result)
    # Unloading torch takes seconds.
    os._exit(0)


if __name__ == "__main__":
    main()
