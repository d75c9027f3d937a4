"""A stand-in for a GPU on any build of torch: `with counting() as cost: ScoringGAN(device=DEVICE).fit(x)`.

Its tensors belong to torch's spare backend, PrivateUse1, and the CPU does their arithmetic. It refuses
what CUDA refuses, and counts what CUDA would pay for. It says nothing of a GPU's speed, memory or rounding.
Importing this module registers the backend for good, so only a process of its own should.
"""

import functools
import sys
import time
from collections import Counter
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch.utils import backend_registration

aten, CPU, COMPOSITE = torch.ops.aten, torch.device("cpu"), torch.DispatchKey.CompositeImplicitAutograd

# The host must see a value: the result's length, an error code, or a number that the kernel takes by value.
WAITS = set(
    """_local_scalar_dense equal allclose nonzero masked_select _unique _unique2 unique_dim unique_consecutive
    isin bincount histc nanmedian.default repeat_interleave.Tensor masked_fill.Tensor masked_fill_.Tensor
    index_fill.int_Tensor index_fill_.int_Tensor _linalg_check_errors _linalg_eigh _linalg_svd linalg_eig
    linalg_pinv linalg_lstsq linalg_matrix_exp cholesky_inverse""".split()
)
NO_KERNEL = set(
    """empty empty_strided empty_like new_empty new_empty_strided _unsafe_view resize_ _local_scalar_dense
    _linalg_check_errors""".split()
)
INDEXERS = {"index", "index_put", "index_put_", "_index_put_impl_"}
TAKE_HOST_SCALARS = INDEXERS | {"fill_", "masked_fill", "masked_fill_"}  # as do most pointwise operations
REFUSE_HOST_SCALARS = {"clamp", "clamp_", "lerp", "lerp_", "addcmul", "addcmul_", "addcdiv", "addcdiv_"}
FLOATS_ONLY = {"mm", "bmm", "mv", "dot", "addmm", "addmv", "baddbmm"}


@dataclass
class Cost:
    """Of the work in one `counting` block. Each Counter is by the line of source that asked."""

    launches: Counter = field(default_factory=Counter)  # Operations; a few are several kernels on a GPU
    waits: Counter = field(
        default_factory=Counter
    )  # Times that the host stood until the device had caught up
    uploads: Counter = field(default_factory=Counter)  # Bytes
    downloads: Counter = field(default_factory=Counter)  # Bytes
    device_seconds: float = 0  # CPU time in the device's arithmetic
    host_seconds: float = 0  # The rest, less that of the simulation itself

    @property
    def host_share(self):
        return self.host_seconds / (self.host_seconds + self.device_seconds)

    def totals(self):
        return {name: getattr(self, name).total() for name in ("launches", "waits", "uploads", "downloads")}

    def lines(self, what="waits", most=None):
        """The lines of source behind one of the counts, the dearest first."""
        return "\n".join(f"{count:>13,}  {line}" for line, count in getattr(self, what).most_common(most))


_open_costs = []


@contextmanager
def counting():
    """Gives the `Cost` of the block, which is complete when the block ends."""
    _open_costs.append(cost := Cost())
    cost.host_seconds -= time.thread_time()
    try:
        yield cost
    finally:
        cost.host_seconds += time.thread_time()
        _open_costs.pop()


@functools.cache
def _line(code, number):
    return f"{'/'.join(Path(code.co_filename).parts[-2:])}:{number} {code.co_name}"


@functools.cache
def _is_passed_over(module):
    return module.split(".")[0] in (__name__, "torch") or module.endswith(".namespaces")


def _charge(**amounts):
    if not (_open_costs and any(amounts.values())):
        return
    frame = sys._getframe()
    while frame.f_back and _is_passed_over(frame.f_globals.get("__name__", "")):
        frame = frame.f_back
    for what, amount in amounts.items():
        for cost in _open_costs if amount else ():
            getattr(cost, what)[_line(frame.f_code, frame.f_lineno)] += amount


class DeviceTensor(torch.Tensor):
    """A tensor on the device. Its numbers are in `twin`, on the CPU."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, twin):
        layout = {"strides": twin.stride(), "storage_offset": twin.storage_offset(), "dtype": twin.dtype}
        tensor = cls._make_wrapper_subclass(cls, twin.shape, device=DEVICE, **layout)
        tensor.twin = twin
        return tensor

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return _operation(op)(*args, **(kwargs or {}))

    def __setitem__(self, index, value):
        """A number stays on the host, which torch allows for CUDA alone."""
        number = isinstance(value, int | float)
        super().__setitem__(index, torch.tensor(value, dtype=self.dtype, device="cpu") if number else value)

    # torch gives a subclass none of the next four.
    def numpy(self, *, force=False):
        if force:
            return self.detach().cpu().numpy()
        raise TypeError(f"can't convert {DEVICE} device type tensor to numpy. Use Tensor.cpu() first.")

    def tolist(self):
        return self.cpu().tolist()

    def __deepcopy__(self, memo):
        copy = self.detach().clone().requires_grad_(self.requires_grad)
        vars(copy).update({name: value for name, value in vars(self).items() if name != "twin"})
        return copy

    def __reduce_ex__(self, protocol):
        return torch.Tensor.to, (self.detach().cpu(), DEVICE)

    def __repr__(self):
        return f"{self.twin!r} on {DEVICE}"


class Operation:
    """One of torch's, as the device runs it."""

    def __init__(self, op):
        self.op, self.name = op, op.overloadpacket.__name__
        self.waits = self.name in WAITS or op.__name__ in WAITS
        self.launches = not (op.is_view or torch.Tag.inplace_view in op.tags or self.name in NO_KERNEL)
        self.in_place, self.random = op._schema.is_mutable, torch.Tag.nondeterministic_seeded in op.tags
        pointwise = torch.Tag.pointwise in op.tags and self.name not in REFUSE_HOST_SCALARS
        self.takes_host_scalars = pointwise or self.name in TAKE_HOST_SCALARS
        self.composite = op.has_kernel_for_dispatch_key(COMPOSITE) and not self.waits

    def check_and_charge(self, args, kwargs, tensors):
        name, waits = self.name, self.waits
        on_host = [tensor for tensor in tensors if not isinstance(tensor, DeviceTensor)]
        if name in ("copy_", "_to_copy"):
            source = args[name == "copy_"]
            target = args[0].device if name == "copy_" else kwargs.get("device") or source.device
            if source.is_cpu != (target.type == "cpu"):
                queued = source.is_cpu and (kwargs.get("non_blocking") or any(args[2:]))
                return _charge(
                    waits=not queued, **{"uploads" if source.is_cpu else "downloads": source.nbytes}
                )
        if name in INDEXERS and not args[0].is_cpu:  # an index may come from the host
            indices = [index for index in args[1] if index is not None]
            on_host = [tensor for tensor in on_host if not any(tensor is index for index in indices)]
            fills = len(indices) == 1 and on_host and not any(args[3:4])  # x[mask] = 0 is a masked_fill_
            waits = any(index.is_cpu or index.dtype == torch.bool and not fills for index in indices)
            _charge(uploads=sum(index.nbytes for index in indices if index.is_cpu))
        elif name.startswith("masked_fill") and on_host:
            waits = False
        for tensor in on_host:
            if tensor.ndim or not self.takes_host_scalars or self.in_place and tensor is args[0]:
                raise RuntimeError(f"Expected all tensors to be on the same device in {self.op}")
        if (generator := kwargs.get("generator")) and generator._cdata not in Generator.on_device:
            raise RuntimeError(f"Expected a '{DEVICE.type}' device type for generator but found 'cpu'")
        if name in FLOATS_ONLY and not args[0].is_floating_point():
            raise RuntimeError(f"{name} is not implemented on the device for {args[0].dtype}")
        _charge(waits=waits, launches=self.launches)

    def on_device(self, result, tensors):
        for tensor in tensors if self.in_place else ():
            if _twin(tensor) is result:
                if (tensor.shape, tensor.stride()) != (result.shape, result.stride()):
                    with torch._C._DisableTorchDispatch():
                        tensor.data = DeviceTensor(result)
                return tensor
        # A view shares its base's version counter, or its lack of one.
        if self.op.is_view and tensors[0].is_inference() != torch.is_inference_mode_enabled():
            with torch.inference_mode(tensors[0].is_inference()):
                return DeviceTensor(result)
        return DeviceTensor(result)

    def __call__(self, *args, **kwargs):
        if self.composite:  # which arrives whole only in inference mode
            return self.op._op_dk(COMPOSITE, *args, **kwargs)
        began, tensors = time.thread_time(), []
        twins, values = _mapped(
            lambda tensor: tensors.append(tensor) or _twin(tensor), [args, [*kwargs.values()]]
        )
        self.check_and_charge(args, kwargs, tensors)
        options = dict(zip(kwargs, values, strict=True)) | ({"device": CPU} if "device" in kwargs else {})
        with _device_random_numbers() if self.random else nullcontext():
            started = time.thread_time()
            results = self.op(*twins, **options)
            worked = time.thread_time() - started
        if kwargs.get("device") != CPU:
            results = _mapped(lambda result: self.on_device(result, tensors), results)
        for cost in _open_costs:
            cost.device_seconds += worked
            cost.host_seconds -= time.thread_time() - began
        return results


_operation = functools.cache(Operation)


def _twin(tensor):
    return getattr(tensor, "twin", tensor)


def _mapped(change, value):
    if isinstance(value, list | tuple):
        return type(value)([_mapped(change, part) for part in value])
    return change(value) if isinstance(value, torch.Tensor) else value


@contextmanager
def _device_random_numbers():
    hosts = torch.get_rng_state()
    torch.set_rng_state(Backend.random_state)
    try:
        yield
    finally:
        Backend.random_state = torch.get_rng_state()
        torch.set_rng_state(hosts)


class Backend(backend_registration._DummyBackendModule):
    """What `torch.cuda` is to a GPU."""

    random_state = torch.Generator().get_state()

    def get_rng_state(self, device=None):
        return Backend.random_state

    def set_rng_state(self, state, device=None):
        Backend.random_state = state

    def manual_seed_all(self, seed):
        Backend.random_state = Generator().manual_seed(seed).get_state()

    def get_amp_supported_dtype(self):
        return [torch.float16, torch.bfloat16]


class Generator(torch.Generator):
    """torch makes none for a backend in Python. It is the CPU's, so that a seed draws the same on both."""

    on_device = set()

    def __new__(cls, device="cpu"):
        generator = super().__new__(cls)
        note = cls.on_device.discard if torch.device(device).type == "cpu" else cls.on_device.add
        note(generator._cdata)
        return generator

    def __init__(self, device="cpu"):
        pass


backend_registration._setup_privateuseone_for_python_backend("simulated", Backend())
DEVICE = torch.device("simulated", 0)
torch.Generator = Generator
torch._C._set_only_lift_cpu_tensors(True)  # so that torch.tensor(..., device=) is a copy that we see
torch.autograd.set_multithreading_enabled(False)  # the device has no thread of its own

# Every other way to make a tensor from nothing goes through these.
_factories = torch.library.Library("aten", "IMPL")
for _op in (
    aten.empty.memory_format,
    aten.empty_strided.default,
    aten.tril_indices.default,
    aten.triu_indices.default,
):
    _factories.impl(_op, _operation(_op), "PrivateUse1")
