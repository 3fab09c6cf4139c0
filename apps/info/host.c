/* SPDX-License-Identifier: BSD-3-Clause */
/* Hugepages, the locked-memory limit, cores and NUMA. */
#include <linux/capability.h>
#include <numa.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <hugetlbfs.h> /* needs size_t first */

#include "checks.h"
#include "report.h"
#include "sysfs.h"

#define PAGES_DIRECTORY "/sys/kernel/mm/hugepages/hugepages-%ldkB"
#define GOVERNOR_FILE "/sys/devices/system/cpu/cpu%u/cpufreq/scaling_governor"

enum {
	MIB = 1 << 20,
	/* Covers a queue's buffers and pools with the default options. */
	QUEUE_MIB = 256,
};

void check_hugepages(void)
{
	const long page_size = gethugepagesize();
	const long kib = page_size / 1024;
	long unused, wanted;

	puts("Hugepages");
	if (page_size <= 0) {
		finding(VERDICT_OK, "this kernel has none, so ordinary pages are used");
		return;
	}
	unused = read_number(PAGES_DIRECTORY "/free_hugepages", kib) -
		 read_number(PAGES_DIRECTORY "/resv_hugepages", kib);
	/* One queue for a client and one for a server. */
	wanted = (2L * QUEUE_MIB * MIB + page_size - 1) / page_size;
	if (unused >= wanted) {
		finding(VERDICT_OK, "%ld pages of %ld KiB are free", unused, kib);
		return;
	}
	finding(VERDICT_ADVICE,
		"%ld pages of %ld KiB are free, and two queues want %ld; ordinary pages fill in",
		unused, kib, wanted);
	remedy("sudo sysctl vm.nr_hugepages=%ld",
	       read_number("/proc/sys/vm/nr_hugepages") + wanted - unused);
}

static bool may_lock_any_amount(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK);
}

void check_locked_memory(bool have_device)
{
	const struct passwd *user = getpwuid(getuid());
	struct rlimit limit;

	puts("Locked memory");
	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY || may_lock_any_amount()) {
		finding(VERDICT_OK, "no limit");
		return;
	}
	if (limit.rlim_cur / MIB >= QUEUE_MIB) {
		finding(VERDICT_OK, "the limit of %lu MiB is enough for %lu queue(s)",
			limit.rlim_cur / MIB, limit.rlim_cur / MIB / QUEUE_MIB);
		return;
	}
	finding(have_device ? VERDICT_PROBLEM : VERDICT_ADVICE,
		"the limit is %lu KiB, and a queue on an RDMA device locks up to %d MiB",
		limit.rlim_cur / 1024, QUEUE_MIB);
	if (limit.rlim_max == RLIM_INFINITY) {
		remedy("ulimit -l unlimited");
		return;
	}
	remedy("sudo prlimit --pid $$ --memlock=unlimited    # this shell");
	if (user)
		remedy("echo %s - memlock unlimited | sudo tee -a /etc/security/limits.d/rdma.conf"
		       "    # later logins",
		       shell_word(user->pw_name).text);
}

static bool runs_at_full_speed(unsigned int cpu)
{
	const struct attribute governor = read_attribute(GOVERNOR_FILE, cpu);

	return !*governor.text || strcmp(governor.text, "performance") == 0;
}

void check_cores(void)
{
	const struct bitmask *allowed = numa_all_cpus_ptr;
	const unsigned int count = numa_bitmask_weight(allowed);
	const long online = sysconf(_SC_NPROCESSORS_ONLN);
	unsigned int throttled = 0;

	puts("Cores");
	finding(count > 1 ? VERDICT_OK : VERDICT_ADVICE, "%u of %ld CPUs may be used%s", count,
		online, count > 1 ? "" : "; a client and a server on this host will take turns");
	if (count == 1 && online > 1)
		remedy("taskset --pid --cpu-list 0-%ld $$", online - 1);
	finding(VERDICT_OK, "NUMA nodes: %d",
		numa_available() < 0 ? 1 : numa_num_configured_nodes());

	for (unsigned int cpu = 0; cpu < allowed->size; cpu++)
		throttled += numa_bitmask_isbitset(allowed, cpu) && !runs_at_full_speed(cpu);
	if (throttled) {
		finding(VERDICT_ADVICE, "%u CPUs slow down when idle, which adds latency",
			throttled);
		remedy("echo performance | sudo tee "
		       "/sys/devices/system/cpu/cpu*/cpufreq/scaling_governor");
	}
}

void check_device_node(long node)
{
	if (node < 0 || numa_available() < 0 || numa_num_configured_nodes() < 2)
		return;
	finding(VERDICT_ADVICE, "is on NUMA node %ld: choose --cores from that node's CPUs", node);
	remedy("cat /sys/devices/system/node/node%ld/cpulist", node);
}
