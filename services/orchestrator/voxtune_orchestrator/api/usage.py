"""UsageService."""

from voxtune.v1 import usage_pb2 as pb
from voxtune.v1.usage_pb2_grpc import UsageServiceServicer
from voxtune_common.serving.access import current_project
from voxtune_common.serving.interceptor import Context
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.page_tokens import PageTokens
from voxtune_orchestrator.state.resources import page_size
from voxtune_orchestrator.state.usage import usage_by_period, usage_records


class Usage(UsageServiceServicer):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    async def GetUsage(self, request: pb.GetUsageRequest, context: Context) -> pb.Usage:
        usage = await self._backend.read(usage_by_period, request)
        shares = {"share": 1} if self._backend.config.has_shares else {}
        usage.quotas.update(shares | self._backend.quotas.limits.model_dump(exclude_none=True))
        return usage

    async def ListUsageRecords(
        self, request: pb.ListUsageRecordsRequest, context: Context
    ) -> pb.ListUsageRecordsResponse:
        tokens, size = PageTokens(self._backend.config, current_project.get()), page_size(request.page_size)
        before = tokens.number_in(request.page_token) if request.page_token else None
        found = await self._backend.read(usage_records, request, size + 1, before)
        token = tokens.token_for(found[size - 1][0]) if len(found) > size else ""
        return pb.ListUsageRecordsResponse(records=[record for _, record in found[:size]], next_page_token=token)
