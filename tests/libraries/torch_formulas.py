"""Losses of logits as PyTorch users write them, with a value for each row."""

import math

import torch


def _kl(log_p, log_q):
    return (log_p.exp() * (log_p - log_q)).sum(-1)


def js_div(logits, target_logits, beta, temperature=1):
    """TRL's generalised Jensen-Shannon loss, with its rule for the two ends."""
    log_q, log_p = ((each / temperature).log_softmax(-1) for each in (logits, target_logits))
    if beta in (0, 1):
        return _kl(log_q, log_p) if beta else _kl(log_p, log_q)
    log_m = torch.logaddexp(log_p + math.log(beta), log_q + math.log1p(-beta))
    return beta * _kl(log_p, log_m) + (1 - beta) * _kl(log_q, log_m)


def _log_of_rest(log_masses):
    return (1 - log_masses.exp().sum(-1, keepdim=True)).clamp(min=1e-30).log()


def sparse_kl_div(logits, indices, log_probs, tail, temperature=1):
    log_q, scaled = (
        (logits / temperature).log_softmax(-1).gather(-1, indices),
        log_probs / temperature,
    )
    if tail != "bucket":
        return _kl(scaled.log_softmax(-1), log_q if tail == "zero" else log_q.log_softmax(-1))
    log_others = math.log(logits.shape[-1] - indices.shape[-1])
    bucket = (_log_of_rest(log_probs) - log_others) / temperature + log_others
    log_p = torch.cat([scaled, bucket], -1).log_softmax(-1)
    return _kl(log_p, torch.cat([log_q, _log_of_rest(log_q)], -1))
