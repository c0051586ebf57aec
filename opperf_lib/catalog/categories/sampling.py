"""Random draws and probability densities."""

from typing import Any

from opperf_lib.catalog.case import ANY, FRACTION, POSITIVE, PROBABILITIES, Case, Category, Domain, Tensor
from opperf_lib.catalog.shorthand import HUGE, SMALL_MATRIX, TINY, case, constant, core, large

_COUNTS = Domain(1, 8, whole=True)
_ABOVE = Domain(3, 4)


def _draw(operator: str, **attrs: Any) -> list[Case]:
    return [case(operator, {}, backward=False, shape=shape, **attrs) for shape in (SMALL_MATRIX, TINY)]


def _sample(operator: str, **parameters: Domain) -> Case:
    inputs = {name: Tensor((256,), domain) for name, domain in parameters.items()}
    return case(operator, inputs, backward=False, shape=(256,))


def _density(operator: str, sample: Domain, **parameters: Domain) -> Case:
    inputs = {name: Tensor((256,), domain) for name, domain in parameters.items()}
    return case(operator, {"sample": Tensor(SMALL_MATRIX, sample), **inputs})


_CHANCES = Tensor((256, 64), PROBABILITIES)

RANDOM = Category("random", "Random draws and probability densities.", [
    _draw("random_binomial", n=8, p=0.5),
    _draw("random_exponential"),
    _draw("random_gamma", alpha=2.0),
    _draw("random_generalized_negative_binomial", mu=2.0, alpha=0.5),
    _draw("random_negative_binomial", k=4, p=0.5),
    _draw("random_normal"),
    _draw("random_poisson", lam=4.0),
    _draw("random_randint", low=0, high=1000, dtype="int32"),
    _draw("random_uniform"),
    core(case("random_uniform", {}, backward=False, shape=(128, 1024))),
    large(case("random_uniform", {}, shape=HUGE)),
    _sample("sample_binomial", n=_COUNTS, p=FRACTION),
    _sample("sample_exponential", lam=POSITIVE),
    _sample("sample_gamma", alpha=POSITIVE, beta=POSITIVE),
    _sample("sample_generalized_negative_binomial", mu=POSITIVE, alpha=POSITIVE),
    _sample("sample_negative_binomial", k=_COUNTS, p=FRACTION),
    _sample("sample_normal", mu=ANY, sigma=POSITIVE),
    _sample("sample_poisson", lam=POSITIVE),
    _sample("sample_uniform", low=ANY, high=_ABOVE),
    case("sample_categorical", _CHANCES, backward=False, shape=(64,)),
    # 2.0 gives this name to another distribution, so each release skips one of the two.
    case("sample_multinomial", _CHANCES, backward=False, shape=(64,)),
    case("sample_multinomial", {"n": Tensor((256,), _COUNTS), "p": _CHANCES}, "counts", backward=False, shape=(8,)),
    case("shuffle", (1024, 1024), backward=False),
    case("shuffle", (65536,), backward=False),
    case("random_pdf_dirichlet", {"sample": Tensor((256, 64, 4), PROBABILITIES), "alpha": Tensor((256, 4), POSITIVE)}),
    _density("random_pdf_exponential", POSITIVE, lam=POSITIVE),
    _density("random_pdf_gamma", POSITIVE, alpha=POSITIVE, beta=POSITIVE),
    _density("random_pdf_generalized_negative_binomial", _COUNTS, mu=POSITIVE, alpha=POSITIVE),
    _density("random_pdf_negative_binomial", _COUNTS, k=_COUNTS, p=FRACTION),
    _density("random_pdf_normal", ANY, mu=ANY, sigma=POSITIVE),
    _density("random_pdf_poisson", _COUNTS, lam=POSITIVE),
    case("random_pdf_uniform", {"sample": constant(SMALL_MATRIX, POSITIVE),
                                "low": Tensor((256,), Domain(-2, 0)), "high": Tensor((256,), _ABOVE)}),
])
