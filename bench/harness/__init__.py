# SPDX-License-Identifier: BSD-3-Clause
"""What bench/compare, bench/instructions and bench/sweep share."""
