"""An idle worker leaves reports out, but never one that the hardware service is waiting for."""

import asyncio

import grpc

from voxtune.internal.v1.fleet_pb2_grpc import add_FleetServiceServicer_to_server
from voxtune_common.config import Config
from voxtune_common.serving.server import Server
from voxtune_common.worker import service
from voxtune_hardware.server import FleetServicer


class CountingFleet(FleetServicer):
    def __init__(self, config):
        super().__init__(config)
        self.busy = asyncio.Queue()

    async def ReportWorker(self, request, context):
        self.busy.put_nowait(list(request.report.busy_device_ids))
        return await super().ReportWorker(request, context)


async def hardware_service(config, port=0):
    server, fleet = grpc.aio.server(), CountingFleet(config)
    add_FleetServiceServicer_to_server(fleet, server)
    port = server.add_insecure_port(f"127.0.0.1:{port}")
    await server.start()
    return server, fleet, port


def test_only_a_busy_device_a_freed_one_and_a_restart_are_news(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(service, "REPORT_SECONDS", 0.5)
    monkeypatch.setattr(service, "IDLE_REPORT_SECONDS", 3600)

    async def main():
        hardware, fleet, port = await hardware_service(Config(home=tmp_path))
        server = Server(Config(home=tmp_path, hardware_address=f"127.0.0.1:{port}"))
        worker = service.WorkerServer(server, "datasets", "unused")
        reporting = asyncio.create_task(worker._report_until_stopping())
        assert await fleet.busy.get() == []
        await asyncio.sleep(1.2)
        assert fleet.busy.empty()

        worker.inference_devices = {"cpu"}
        assert [await fleet.busy.get() for _ in range(2)] == [["cpu"]] * 2
        worker.inference_devices = set()
        while await fleet.busy.get():
            pass

        await hardware.stop(1)
        hardware, fleet, _ = await hardware_service(Config(home=tmp_path), port)
        assert await fleet.busy.get() == []
        server.stopping.set()
        await asyncio.gather(reporting, hardware.stop(None))

    asyncio.run(asyncio.wait_for(main(), 60))
