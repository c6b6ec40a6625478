"""FSDP frees and refills a parameter's storage around each use."""

import pytest

import ascend_ops as ao

torch = pytest.importorskip("torch")


class Blend(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.coeff = torch.nn.Parameter(torch.tensor([0.5, 2.0]))

    def forward(self, inputs):
        return ao.eltwise(inputs, coeff=self.coeff).sum()


def test_a_sharded_parameter_as_coeff():
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard
    from torch.testing._internal.distributed.fake_pg import FakeStore

    # This process group opens no socket.
    torch.distributed.init_process_group("fake", rank=0, world_size=1, store=FakeStore())
    try:
        model = fully_shard(Blend(), mesh=init_device_mesh("cpu", (1,)), reshard_after_forward=True)
        for _ in range(2):
            model(torch.tensor([[1.0, 2.0], [3.0, 4.0]])).backward()
        assert model.coeff.grad.to_local().tolist() == [6, 14]
    finally:
        torch.distributed.destroy_process_group()
