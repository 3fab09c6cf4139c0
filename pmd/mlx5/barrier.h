/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Ordering between the CPU and the NIC. C11's fences order only what other CPUs see: on Arm64 they
 * stop at the inner shareable domain, and on x86-64 they ignore write-combining buffers.
 */
#pragma once

#include <stdbool.h>

#if defined(__x86_64__)
/* Ordinary memory keeps stores in order, and loads too, so only the compiler needs telling. */
#define DMA_WRITE_BARRIER ""
#define DMA_READ_BARRIER ""
#define DMA_RELEASE_BARRIER ""
#define DOORBELL_BARRIER "sfence"
#define BARRIERS_KNOWN true
#elif defined(__aarch64__)
#define DMA_WRITE_BARRIER "dmb oshst"
#define DMA_READ_BARRIER "dmb oshld"
#define DMA_RELEASE_BARRIER "dmb osh"
#define DOORBELL_BARRIER "dsb st"
#define BARRIERS_KNOWN true
#else
/* The library still builds, and the driver refuses every device. */
#define DMA_WRITE_BARRIER ""
#define DMA_READ_BARRIER ""
#define DMA_RELEASE_BARRIER ""
#define DOORBELL_BARRIER ""
#define BARRIERS_KNOWN false
#endif

/* The NIC sees WQEs before the record that counts them. */
static inline void dma_write_barrier(void)
{
	__asm__ volatile(DMA_WRITE_BARRIER ::: "memory");
}

/* A CQE's body, and the data it announces, are read after its owner bit. */
static inline void dma_read_barrier(void)
{
	__asm__ volatile(DMA_READ_BARRIER ::: "memory");
}

/* We have finished with CQEs, loads included, before the record lets the NIC overwrite them. */
static inline void dma_release_barrier(void)
{
	__asm__ volatile(DMA_RELEASE_BARRIER ::: "memory");
}

/* Before a doorbell, keeps it behind the record. After one, pushes it out of the CPU. */
static inline void doorbell_barrier(void)
{
	__asm__ volatile(DOORBELL_BARRIER ::: "memory");
}
