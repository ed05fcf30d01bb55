"""What a job asks of a cluster. Requests follow its input's size, and double on each retry."""

import math

from paraling.steps.worksheet import Job


def memory_mb(job: Job, attempt: int) -> int:
    return math.ceil(2000 + 0.03 * job.seconds) * 2 ** (attempt - 1)


def minutes(job: Job, attempt: int) -> int:
    return math.ceil(10 + job.seconds / 600) * 2 ** (attempt - 1)
