"""ScaledAdam (Yao et al., "Zipformer", 2023), with the constants that GPT-SoVITS trains its first stage with."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

MOMENTUM, DECAY, EPSILON = 0.9, 0.95, 1e-8
# A tensor's scale, and a parameter that is a single number, learn at this share of the rate.
SCALE_RATE = 0.1
SCALE_PERIOD = 4
SMALLEST_RMS, LARGEST_RMS, LARGEST_SCALAR = 1e-5, 3.0, 10.0
CLIP_AT_MEDIANS = 2.0
# A step makes several copies of each stack. At these sizes they stay within a cache, and within memory that is reused.
STACK_ELEMENTS, CPU_STACK_ELEMENTS = 1 << 22, 1 << 18


@dataclass(frozen=True)
class Stack:
    """Parameters of one shape, whose moments share a buffer: [parameters, elements]."""

    parameters: list[Tensor]
    rows: slice
    velocity: Tensor
    squares: Tensor

    def gather(self, tensors: Iterable[Tensor]) -> Tensor:
        """A lone tensor is not copied."""
        first, *others = tensors
        return (torch.stack([first, *others]) if others else first).reshape_as(self.velocity)

    def split(self, buffer: Tensor) -> tuple[Tensor, ...]:
        return buffer.view(-1, *self.parameters[0].shape).unbind()


class ScaledAdam(torch.optim.Optimizer):
    """Adam whose step is in proportion to each tensor's size, and which learns that size as well.

    A step costs a dozen kernels for each stack of tensors of one shape. It reads nothing back to the host and takes
    no branch, so a CUDA graph can hold it. Every parameter must have a gradient.
    """

    # Like torch's fused optimizers, it honours the attributes `grad_scale` and `found_inf` where they are set.
    _step_supports_amp_scaling = True

    def __init__(self, parameters: ParamsT, lr: float | Tensor = 2e-3, clipping_period: int = 1000) -> None:
        super().__init__(parameters, {"lr": lr})
        if len(self.param_groups) != 1:
            raise ValueError("ScaledAdam takes its parameters as one group")
        by_shape = defaultdict(list)
        for parameter in self.param_groups[0]["params"]:
            by_shape[parameter.shape].append(parameter)
        self._parameters: list[Tensor] = []
        self._stacks = []
        for shape, of_shape in by_shape.items():
            most = max(1, (CPU_STACK_ELEMENTS if of_shape[0].is_cpu else STACK_ELEMENTS) // shape.numel())
            for alike in (of_shape[start : start + most] for start in range(0, len(of_shape), most)):
                rows = slice(len(self._parameters), len(self._parameters) + len(alike))
                velocity = alike[0].new_zeros(len(alike), shape.numel())
                self._stacks.append(Stack(alike, rows, velocity, torch.zeros_like(velocity)))
                self._parameters += alike

        first = self._parameters[0]
        self._sizes = first.new_tensor([parameter.numel() for parameter in self._parameters])
        self._is_scalar = self._sizes == 1
        self._rms = torch.ones_like(self._sizes)
        self._scale_sums, self._scale_square_sums, self._scale_squares = first.new_zeros(3, len(self._sizes))
        self._count = first.new_zeros(())
        self._norms = first.new_zeros(clipping_period)
        self._norm_limit = first.new_full((), math.inf)
        self._expose_state()

    def _expose_state(self) -> None:
        """Checkpoints see the usual state of each parameter: views of the shared buffers."""
        for stack in self._stacks:
            moments = zip(stack.parameters, stack.split(stack.velocity), stack.split(stack.squares), strict=True)
            for parameter, velocity, squares in moments:
                self.state[parameter] = {"velocity": velocity, "squares": squares}
        self.state[self._parameters[0]] |= {
            "step": self._count,
            "rms": self._rms,
            "scale_sums": self._scale_sums,
            "scale_square_sums": self._scale_square_sums,
            "scale_squares": self._scale_squares,
            "norms": self._norms,
            "norm_limit": self._norm_limit,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        buffers = self.state
        super().load_state_dict(state_dict)
        for parameter, named in buffers.items():
            for name, buffer in named.items():
                buffer.copy_(self.state[parameter][name])
        self.state = buffers

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        # A step that is skipped does all the same work, with factors that leave everything as it was.
        applied = getattr(self, "found_inf", self._count.new_zeros(())) == 0
        unscale = applied / getattr(self, "grad_scale", 1.0)
        rate = self.param_groups[0]["lr"] * (1 - MOMENTUM)
        gradients: list[Any] = [parameter.grad for parameter in self._parameters]
        rms = torch.stack(torch._foreach_norm(self._parameters)) / self._sizes.sqrt()
        rms = torch.where(self._is_scalar, 1.0, rms)
        self._rms.copy_(torch.where(self._count == 0, rms, self._rms))

        scale_gradients = torch.cat(
            [stack.gather(torch._foreach_mul(stack.parameters, gradients[stack.rows])).sum(1) for stack in self._stacks]
        )
        norm = unscale * (torch.stack(torch._foreach_norm(gradients)) * self._rms).norm()
        scale_gradients = torch.where(applied, scale_gradients * unscale * self._clipping(norm, applied), 0.0)
        growth = rate * self._scale_step(scale_gradients, rms, applied)
        stride = rate * torch.where(self._is_scalar, SCALE_RATE, self._rms.clamp(min=SMALLEST_RMS))
        correction = 1 - DECAY ** (self._count + 1)
        correction = torch.where(self._is_scalar | (correction < 0.99), correction, 1.0).sqrt()
        # Dividing the squares by their correction comes to the same as scaling the stride and epsilon by its root.
        growth, stride, floor = growth[:, None], (stride * correction)[:, None], (EPSILON * correction)[:, None]
        momentum, decay = torch.where(applied, MOMENTUM, 1.0), torch.where(applied, DECAY, 1.0)

        for stack in self._stacks:
            gradient = stack.gather(gradients[stack.rows]).mul(unscale).nan_to_num_()
            stack.squares.mul_(decay).addcmul_(gradient, gradient, value=1 - DECAY)
            gradient /= stack.squares.sqrt().add_(floor[stack.rows])
            stack.velocity.mul_(momentum).addcmul_(gradient, stride[stack.rows], value=-1)
            stack.velocity.addcmul_(stack.gather(stack.parameters), growth[stack.rows])
            if stack.velocity.shape[1] == 1:
                torch._foreach_clamp_min_(stack.parameters, -LARGEST_SCALAR)
                torch._foreach_clamp_max_(stack.parameters, LARGEST_SCALAR)
            torch._foreach_add_(stack.parameters, stack.split(stack.velocity * applied))
        self._count += applied

    def _clipping(self, norm: Tensor, applied: Tensor) -> Tensor:
        """The factor that holds the gradient to twice its median norm over the last full period.

        As in GPT-SoVITS, it bears on the learning of scales alone.
        """
        period = len(self._norms)
        slot = self._count % period
        self._norms.copy_(torch.where(applied, self._norms.scatter(0, slot.long()[None], norm[None]), self._norms))
        renewed = CLIP_AT_MEDIANS * self._norms.sort().values[period // 2]
        self._norm_limit.copy_(torch.where(applied & (slot == 0) & (self._count > 0), renewed, self._norm_limit))
        return (self._norm_limit / (norm + 1e-20)).clamp(max=1)

    def _scale_step(self, scale_gradients: Tensor, rms: Tensor, applied: Tensor) -> Tensor:
        """Each tensor's relative growth per unit of rate: an Adam step on every fourth call, and zero between."""
        self._scale_sums += scale_gradients
        self._scale_square_sums += scale_gradients.square()
        due = applied & (self._count % SCALE_PERIOD == SCALE_PERIOD - 1)
        self._rms.copy_(torch.where(due, rms, self._rms))
        self._scale_squares.lerp_(self._scale_square_sums / SCALE_PERIOD, due * (1 - DECAY**SCALE_PERIOD))
        growth = -(1 - DECAY ** (self._count + 1)).sqrt() * self._scale_sums / (self._scale_squares.sqrt() + EPSILON)
        growth = torch.where(self._rms < SMALLEST_RMS, 0.0, growth)
        growth = torch.where(self._rms > LARGEST_RMS, -SCALE_PERIOD, growth)
        self._scale_sums.masked_fill_(due, 0)
        self._scale_square_sums.masked_fill_(due, 0)
        return torch.where(due & ~self._is_scalar, SCALE_RATE * growth, 0.0)
