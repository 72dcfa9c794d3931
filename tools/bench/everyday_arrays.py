"""Elementwise work, reductions and random numbers at awkward sizes and types, as a JAX user writes them."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from workloads import Array, Program, indices, normal, positive, seed, workload


def _complex(*shape: int) -> np.ndarray:
    return (normal(*shape) + 1j * normal(*shape)).astype(np.complex64)


@workload("narrow", 101, 200003)
def softmax_10(n: int) -> Program:
    return jax.nn.softmax, [normal(n, 10)]


@workload("narrow", 101, 100003)
def layer_norm_20(n: int) -> Program:
    return (lambda x, gain: jax.nn.standardize(x) * gain), [normal(n, 20), normal(20)]


@workload("narrow", 101, 500009)
def surface_normals(n: int) -> Program:
    def normals(a: Array, b: Array) -> Array:
        cross = jnp.cross(a, b)
        return cross / jnp.linalg.norm(cross, axis=1, keepdims=True)

    return normals, [normal(n, 3), normal(n, 3)]


@workload("narrow", 101, 500009)
def standardize_3(n: int) -> Program:
    return (lambda x: (x - x.mean(0)) / x.std(0)), [normal(n, 3)]


@workload("narrow", 101, 100003)
def cross_entropy_gradient(n: int) -> Program:
    def loss(logits: Array, labels: Array) -> Array:
        return (jax.nn.logsumexp(logits, 1) - (logits * jax.nn.one_hot(labels, 21)).sum(1)).mean()

    return jax.value_and_grad(loss), [normal(n, 21), indices(21, n)]


@workload("norms", 2, 31)
def batch_norm_gradient(n: int) -> Program:
    def loss(x: Array, gain: Array, target: Array) -> Array:
        return (jax.nn.relu(jax.nn.standardize(x, (0, 1, 2)) * gain) * target).sum()

    return jax.grad(loss, (0, 1)), [normal(n, 28, 28, 72), positive(72), normal(n, 28, 28, 72)]


@workload("norms", 1, 15)
def group_norm(n: int) -> Program:
    def normalize(x: Array, gain: Array) -> Array:
        return jax.nn.silu(jax.nn.standardize(x.reshape(n, 33, 33, 32, 4), (1, 2, 4)).reshape(x.shape) * gain)

    return normalize, [normal(n, 33, 33, 128), normal(128)]


@workload("norms", 7, 2047)
def rms_norm_bf16(n: int) -> Program:
    def normalize(x: Array, gain: Array) -> Array:
        x = x.astype(jnp.bfloat16)
        scale = lax.rsqrt(jnp.square(x.astype(jnp.float32)).mean(-1, keepdims=True) + 1e-6)
        return (x * scale).astype(jnp.bfloat16) * gain

    return normalize, [normal(n, 1152), normal(1152)]


@workload("reductions", 7, 4001)
def argmax_rows(n: int) -> Program:
    return (lambda x: x.argmax(1)), [normal(n, 1001)]


@workload("reductions", 3, 301)
def middle_axis_logsumexp(n: int) -> Program:
    return (lambda x: jax.nn.logsumexp(x, 1)), [normal(n, 203, 37)]


@workload("reductions", 51, 1501)
def pairwise_distances(n: int) -> Program:
    return (lambda x, y: jnp.linalg.norm(x[:, None] - y[None], axis=-1)), [normal(n, 13), normal(n, 13)]


@workload("reductions", 101, 100003)
def k_means_step(n: int) -> Program:
    def step(x: Array, centres: Array) -> Array:
        member = jax.nn.one_hot(((x[:, None] - centres) ** 2).sum(-1).argmin(1), 12)
        return (member[:, :, None] * x[:, None]).sum(0) / (member.sum(0)[:, None] + 1)

    return step, [normal(n, 5), normal(12, 5)]


@workload("grids", 15, 131)
def periodic_laplacian(n: int) -> Program:
    return (lambda u: sum(jnp.roll(u, s, a) for s in (1, -1) for a in range(3)) - 6 * u), [normal(n, n, n)]


@workload("grids", 31, 1001)
def sobel_edges(n: int) -> Program:
    def edges(rgb: Array) -> Array:
        grey = jnp.pad((rgb * jnp.array([0.299, 0.587, 0.114])).sum(-1), 1, mode="edge")
        rows, columns = grey[2:] - grey[:-2], grey[:, 2:] - grey[:, :-2]
        return jnp.hypot(rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:], columns[:-2] + 2 * columns[1:-1] + columns[2:])

    return edges, [normal(n, n, 3)]


@workload("signals", 3, 501)
def power_spectrum(n: int) -> Program:
    return (lambda x: (jnp.abs(jnp.fft.rfft(x * jnp.hanning(1024))) ** 2).mean(0)), [normal(n, 1024)]


@workload("signals", 3, 1001)
def demodulate(n: int) -> Program:
    def run(z: Array, phase: Array) -> Array:
        mixed = z * jnp.exp(1j * phase)
        return mixed / jnp.abs(mixed).max(1, keepdims=True)

    return run, [_complex(n, 999), normal(999)]


@workload("draws", 1001, 2000003)
def philox_dropout(n: int) -> Program:
    def drop(key: Array, x: Array) -> Array:
        return jnp.where(jax.random.bernoulli(jax.random.wrap_key_data(key, impl="rbg"), 0.9, x.shape), x / 0.9, 0)

    return drop, [np.concatenate([seed(), seed()]), normal(n)]


@workload("draws", 1001, 1000003)
def monte_carlo_pi(n: int) -> Program:
    return (lambda key: 4 * ((jax.random.uniform(key, (n, 2)) ** 2).sum(1) < 1).mean()), [seed()]


@workload("host_loops", 5, 100)
def wide_rnn_gradient(n: int) -> Program:
    def loss(w: Array, xs: Array) -> Array:
        def step(h: Array, x: Array) -> Array:
            h = jnp.tanh(h @ w + x)
            return h, h

        return (lax.scan(step, jnp.zeros((16, 512)), xs)[1] ** 2).mean()

    return jax.grad(loss), [normal(512, 512, scale=0.02), normal(n, 16, 512)]


@workload("host_loops", 31, 501)
def conjugate_gradients(n: int) -> Program:
    def apply(u: Array) -> Array:
        p = jnp.pad(u, 1)
        return 4.1 * u - p[2:, 1:-1] - p[:-2, 1:-1] - p[1:-1, 2:] - p[1:-1, :-2]

    return (lambda b: jax.scipy.sparse.linalg.cg(apply, b, maxiter=30)[0]), [normal(n, n)]


@workload("joins", 7, 1021)
def rotary_embedding(n: int) -> Program:
    def rotate(x: Array) -> Array:
        angle = (jnp.arange(n)[:, None] * 1e4 ** (-jnp.arange(40) / 40))[:, None]
        a, b = jnp.split(x, 2, -1)
        return jnp.concatenate([a * jnp.cos(angle) - b * jnp.sin(angle), a * jnp.sin(angle) + b * jnp.cos(angle)], -1)

    return rotate, [normal(n, 24, 80)]


@workload("joins", 101, 500009)
def spherical_to_cartesian(n: int) -> Program:
    def convert(r: Array, t: Array, p: Array) -> Array:
        return jnp.stack([r * jnp.sin(t) * jnp.cos(p), r * jnp.sin(t) * jnp.sin(p), r * jnp.cos(t)])

    return convert, [positive(n), normal(n), normal(n)]


@workload("joins", 11, 20011)
def fourier_features(n: int) -> Program:
    def encode(x: Array) -> Array:
        angles = (x[:, :, None] * 2.0 ** jnp.arange(10)).reshape(n, 30)
        return jnp.concatenate([x, jnp.sin(angles), jnp.cos(angles)], 1)

    return encode, [normal(n, 3)]


@workload("joins", 15, 401)
def upsample_and_blend(n: int) -> Program:
    return (lambda x, y: x.repeat(2, 1).repeat(2, 2) + y), [normal(3, n, n), normal(3, 2 * n, 2 * n)]


@workload("joins", 1, 9)
def patchify(n: int) -> Program:
    def patches(x: Array, mean: Array) -> Array:
        return (x - mean).reshape(n, 16, 14, 16, 14, 3).transpose(0, 1, 3, 2, 4, 5).reshape(n, 256, 588)

    return patches, [normal(n, 224, 224, 3), normal(3)]


@workload("doubles", 101, 300007)
def black_scholes_f64(n: int) -> Program:
    def price(s: Array, k: Array, t: Array) -> Array:
        d = (jnp.log(s / k) + 0.07 * t) / (0.2 * jnp.sqrt(t))
        return s * jax.scipy.stats.norm.cdf(d) - k * jnp.exp(-0.05 * t) * jax.scipy.stats.norm.cdf(
            d - 0.2 * jnp.sqrt(t)
        )

    return price, [positive(n).astype(np.float64) for _ in range(3)]


@workload("doubles", 101, 20011)
def mixture_em_f64(n: int) -> Program:
    def step(x: Array, mean: Array, scale: Array) -> Array:
        share = jax.nn.softmax(jax.scipy.stats.norm.logpdf(x[:, None], mean, scale).sum(-1))
        return (share[:, :, None] * x[:, None]).sum(0) / share.sum(0)[:, None]

    return step, [a.astype(np.float64) for a in (normal(n, 11), normal(9, 11), positive(9, 11))]


@workload("doubles", 31, 701)
def lennard_jones_f64(n: int) -> Program:
    def energy(x: Array) -> Array:
        d = x[:, None] - x
        inverse = (((d - 9 * jnp.round(d / 9)) ** 2).sum(-1) + jnp.eye(n) + 0.5) ** -3
        return (inverse**2 - inverse).sum()

    return jax.value_and_grad(energy), [normal(n, 3, scale=3).astype(np.float64)]


@workload("doubles", 1001, 500009)
def normal_draws_f64(n: int) -> Program:
    return (lambda key, scale: scale * jax.random.normal(key, (n,), scale.dtype)), [seed(), np.array(0.5)]


@workload("norms", 7, 2003)
def layer_norm_gradient(n: int) -> Program:
    def loss(x: Array, gain: Array, bias: Array, target: Array) -> Array:
        return (jax.nn.gelu(jax.nn.standardize(x) * gain + bias) * target).sum()

    return jax.grad(loss, (0, 1, 2)), [normal(n, 515), normal(515), normal(515), normal(n, 515)]


@workload("reductions", 3, 17)
def channel_softmax(n: int) -> Program:
    return (lambda x: jax.nn.log_softmax(x, 1)), [normal(n, 19, 65, 129)]


@workload("reductions", 101, 200003)
def accuracy_of_10(n: int) -> Program:
    return (lambda logits, labels: (logits.argmax(1) == labels).mean()), [normal(n, 10), indices(10, n)]


@workload("signals", 32, 512)
def spectral_filter(n: int) -> Program:
    return (lambda u, gain: jnp.fft.irfft2(jnp.fft.rfft2(u) * gain)), [normal(n, n), positive(n, n // 2 + 1)]


@workload("signals", 3, 301)
def complex_transform(n: int) -> Program:
    return (lambda a, b: jnp.fft.fft(lax.complex(a, b))), [normal(n, 1000), normal(n, 1000)]


@workload("grids", 15, 301)
def lattice_boltzmann_step(n: int) -> Program:
    moves = np.array([(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1)])

    def step(f: Array) -> Array:
        density = f.sum(-1, keepdims=True)
        u = (f[..., None] * moves).sum(-2) / density
        cu = (u[..., None, :] * moves).sum(-1)
        f = 0.4 * f + 0.6 * density / 9 * (1 + 3 * cu + 4.5 * cu**2 - 1.5 * (u**2).sum(-1, keepdims=True))
        return jnp.stack([jnp.roll(f[..., k], tuple(moves[k]), (0, 1)) for k in range(9)], -1)

    return step, [positive(n, n, 9)]


@workload("joins", 7, 701)
def rotate_point_clouds(n: int) -> Program:
    def rotate(q: Array, v: Array) -> Array:
        q = (q / jnp.linalg.norm(q, axis=-1, keepdims=True))[:, None]
        return v + 2 * jnp.cross(q[..., 1:], jnp.cross(q[..., 1:], v) + q[..., :1] * v)

    return rotate, [normal(n, 4), normal(n, 333, 3)]


@workload("reductions", 31, 1203)
def overlaps_of_two_sets(n: int) -> Program:
    def overlaps(a: Array, b: Array) -> Array:
        shared = (jnp.minimum(a[:, None, 2:], b[:, 2:]) - jnp.maximum(a[:, None, :2], b[:, :2])).clip(0).prod(-1)
        return shared / ((a[:, 2:] * a[:, :2]).sum(1)[:, None] + (b[:, 2:] * b[:, :2]).sum(1) - shared + 9)

    return overlaps, [positive(n, 4), positive(n, 4)]


@workload("reductions", 31, 701)
def sinkhorn_of_costs(n: int) -> Program:
    def balance(cost: Array) -> Array:
        def step(_: Array, f: Array) -> Array:
            return -jax.nn.logsumexp(-jax.nn.logsumexp(f[:, None] - cost, 0) - cost, 1)

        return lax.fori_loop(0, 10, step, jnp.zeros(n))

    return balance, [positive(n, n + 6)]


@workload("joins", 7, 2001)
def block_quantize(n: int) -> Program:
    def quantize(w: Array) -> Array:
        blocks = w.reshape(n, -1, 32)
        scale = jnp.abs(blocks).max(-1, keepdims=True) / 7
        q = (jnp.round(blocks / scale) + 8).astype(jnp.uint8).clip(0, 15)
        return (q[..., ::2] | q[..., 1::2] << 4).astype(jnp.float32), scale

    return quantize, [normal(n, 1024)]


@workload("joins", 7, 2001)
def unpack_nibbles(n: int) -> Program:
    def unpack(packed: Array, scale: Array) -> Array:
        q = jnp.stack([packed & 15, packed >> 4], -1).reshape(n, -1)
        return (q.astype(jnp.float32) - 8) * scale.repeat(32, 1)

    return unpack, [indices(256, n, 512).astype(np.uint8), positive(n, 32)]


@workload("grids", 15, 601)
def halve_image(n: int) -> Program:
    return (lambda x: (x.reshape(n, 2, n, 2, 3).astype(jnp.float32).mean((1, 3)) / 255).transpose(2, 0, 1)), [
        indices(256, 2 * n, 2 * n, 3).astype(np.uint8)
    ]


@workload("grids", 15, 1001)
def game_of_life(n: int) -> Program:
    def step(alive: Array) -> Array:
        count = sum(jnp.roll(alive, (i, j), (0, 1)).astype(jnp.int8) for i in (-1, 0, 1) for j in (-1, 0, 1))
        return (count == 3) | alive & (count == 4)

    return step, [normal(n, n) > 0]


@workload("grids", 15, 101)
def curl(n: int) -> Program:
    def curl_of(v: Array) -> Array:
        d = [jnp.gradient(v[..., k]) for k in range(3)]
        return jnp.stack([d[2][1] - d[1][2], d[0][2] - d[2][0], d[1][0] - d[0][1]], -1)

    return curl_of, [normal(n, n, n, 3)]


@workload("draws", 7, 3001)
def sample_tokens(n: int) -> Program:
    return (lambda key, logits: jax.random.categorical(key, logits / 0.7)), [seed(), normal(n, 257)]


@workload("draws", 1001, 500009)
def random_integers(n: int) -> Program:
    return (lambda key: jax.random.randint(key, (n,), 0, 1000)), [seed()]


@workload("signals", 3, 41)
def fft_convolution(n: int) -> Program:
    def convolve(x: Array, taps: Array) -> Array:
        return jnp.fft.irfft(jnp.fft.rfft(x, 6000) * jnp.fft.rfft(taps, 6000))[:, :4801]

    return convolve, [normal(n, 4801), normal(301)]


@workload("signals", 1 << 8, 1 << 18)
def long_transform_f64(n: int) -> Program:
    return jnp.fft.fft, [normal(n).astype(np.complex128)]


@workload("signals", 3, 301)
def prime_transform(n: int) -> Program:
    return jnp.fft.fft, [normal(n, 17 * 19).astype(np.complex64)]


@workload("norms", 7, 1001)
def weight_statistics(n: int) -> Program:
    def describe(w: Array) -> Array:
        z = (w - w.mean()) / w.std()
        return (z**3).mean(), (z**4).mean(), jnp.abs(w).max(0), jnp.linalg.norm(w, axis=1), (w > 0).sum()

    return describe, [normal(n, 1003)]


@workload("joins", 101, 300007)
def integer_features(n: int) -> Program:
    return (lambda t: jnp.stack([t // 3600 % 24, t // 60 % 60, t % 60, t // 86400 % 7], 1)), [indices(1 << 30, n)]
