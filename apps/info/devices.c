/* SPDX-License-Identifier: BSD-3-Clause */
/* RDMA devices and their ports: what each supports, and what keeps it from being used. */
#include <arpa/inet.h>
#include <errno.h>
#include <glob.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>

#include "checks.h"
#include "report.h"
#include "sysfs.h"

#define CM_DEVICE "/dev/infiniband/rdma_cm"

static bool has_ip_address(const struct ifaddrs *entry)
{
	const struct sockaddr *address = entry->ifa_addr;
	const struct sockaddr_in6 *ipv6 = (const void *)address;

	return address &&
	       (address->sa_family == AF_INET ||
		(address->sa_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&ipv6->sin6_addr)));
}

/* The first interface that is up and has an address, or else a placeholder. */
static struct word likely_interface(void)
{
	struct word name = {"INTERFACE"};
	struct ifaddrs *list;

	if (getifaddrs(&list))
		return name;
	for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next) {
		if (has_ip_address(entry) &&
		    (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP) {
			name = shell_word(entry->ifa_name);
			break;
		}
	}
	freeifaddrs(list);
	return name;
}

static bool kernel_has_device(void)
{
	glob_t found;
	const bool any = glob("/sys/class/infiniband/*", GLOB_NOSORT, NULL, &found) == 0;

	globfree(&found);
	return any;
}

static bool explain_no_device(void)
{
	if (kernel_has_device()) {
		finding(VERDICT_PROBLEM, "the kernel has an RDMA device, but libibverbs has no "
					 "driver or node for it");
		remedy("sudo apt-get install ibverbs-providers");
		remedy("sudo modprobe ib_uverbs");
		return true;
	}
	finding(VERDICT_ADVICE,
		"none, so only shm:// addresses work. Soft-RoCE needs no hardware:");
	remedy("sudo modprobe -a rdma_rxe rdma_ucm");
	remedy("sudo rdma link add rxe0 type rxe netdev %s", likely_interface().text);
	return false;
}

/* Reports the addresses of a RoCE port, which are its GIDs, and returns how many it has. */
static unsigned int list_addresses(struct ibv_context *context, uint8_t port, int gid_count)
{
	unsigned int count = 0;

	for (int index = 0; index < gid_count; index++) {
		struct ibv_gid_entry entry;
		struct in6_addr address;
		char text[INET6_ADDRSTRLEN];

		if (ibv_query_gid_ex(context, port, (uint32_t)index, &entry, 0) ||
		    entry.gid_type != IBV_GID_TYPE_ROCE_V2)
			continue;
		memcpy(&address, entry.gid.raw, sizeof(address));
		if (IN6_IS_ADDR_LINKLOCAL(&address))
			continue;
		if (IN6_IS_ADDR_V4MAPPED(&address))
			finding(VERDICT_OK, "port %u answers at rdma://%s", port,
				inet_ntop(AF_INET, &address.s6_addr32[3], text, sizeof(text)));
		else
			finding(VERDICT_OK, "port %u answers at rdma://[%s]", port,
				inet_ntop(AF_INET6, &address, text, sizeof(text)));
		count++;
	}
	return count;
}

/* A RoCE port keeps its first GID, and with it its interface, even with no address. */
static struct word port_interface(struct ibv_context *context, uint8_t port)
{
	struct ibv_gid_entry entry;
	char name[IF_NAMESIZE];

	if (ibv_query_gid_ex(context, port, 0, &entry, 0) ||
	    !if_indextoname(entry.ndev_ifindex, name))
		return (struct word){"INTERFACE"};
	return shell_word(name);
}

static void check_port(struct ibv_context *context, uint8_t port)
{
	struct ibv_port_attr attributes;
	bool ethernet;

	if (ibv_query_port(context, port, &attributes)) {
		finding(VERDICT_PROBLEM, "port %u cannot be queried: %m", port);
		remedy("sudo dmesg | tail");
		return;
	}
	ethernet = attributes.link_layer == IBV_LINK_LAYER_ETHERNET;
	if (attributes.state != IBV_PORT_ACTIVE) {
		/* An adapter's second port is often left unplugged. */
		finding(VERDICT_ADVICE, "port %u is not active (%s); check its cable, and", port,
			ibv_port_state_str(attributes.state));
		if (ethernet)
			remedy("sudo ip link set %s up", port_interface(context, port).text);
		else
			remedy("sudo systemctl start opensm    # unless the fabric has a subnet "
			       "manager");
		return;
	}
	finding(VERDICT_OK, "port %u is active: %s, MTU %d", port,
		ethernet ? "Ethernet" : "InfiniBand", 128 << attributes.active_mtu);
	if (ethernet && context->device->transport_type == IBV_TRANSPORT_IB &&
	    list_addresses(context, port, attributes.gid_tbl_len) == 0) {
		finding(VERDICT_ADVICE, "port %u has no IP address to be reached at", port);
		remedy("sudo ip address add ADDRESS/PREFIX dev %s",
		       port_interface(context, port).text);
	}
}

static void check_abilities(struct ibv_device *device, const struct ibv_device_attr *attributes)
{
	const unsigned int windows = IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B;

	finding(VERDICT_OK, "drivers: %s", mlx5dv_is_supported(device) ? "verbs, mlx5" : "verbs");
	finding(VERDICT_OK, "%d queue pairs of %d work requests, %d SGEs, %d RDMA Reads in flight",
		attributes->max_qp, attributes->max_qp_wr, attributes->max_sge,
		attributes->max_qp_init_rd_atom);
	finding(VERDICT_OK, "%s shared receive queues", attributes->max_srq ? "has" : "has no");
	if (attributes->device_cap_flags & windows)
		finding(VERDICT_OK, "has type 2 memory windows, and so remote invalidation");
	else
		finding(VERDICT_OK,
			"has no type 2 memory windows: each chunk is registered, slowly");
}

static void check_device(struct ibv_device *device)
{
	struct ibv_context *context = ibv_open_device(device);
	const int open_error = errno;
	struct ibv_device_attr attributes;

	printf("Device %s\n", shell_word(device->name).text);
	if (!context) {
		finding(VERDICT_PROBLEM, "cannot be opened: %s", strerror(open_error));
		remedy("sudo chmod a+rw /dev/infiniband/%s", device->dev_name);
		return;
	}
	if (ibv_query_device(context, &attributes) == 0) {
		check_abilities(device, &attributes);
		for (unsigned int port = 1; port <= attributes.phys_port_cnt; port++)
			check_port(context, (uint8_t)port);
		check_device_node(read_number("%s/device/numa_node", device->ibdev_path));
	} else {
		finding(VERDICT_PROBLEM, "cannot be queried");
		remedy("sudo dmesg | tail");
	}
	ibv_close_device(context);
}

static void check_connection_manager(void)
{
	int error = access(CM_DEVICE, R_OK | W_OK) ? errno : 0;

	puts("Connection manager");
	if (!error) {
		finding(VERDICT_OK, CM_DEVICE " can be used");
		return;
	}
	finding(VERDICT_PROBLEM, CM_DEVICE " cannot be used: %s", strerror(error));
	remedy(error == ENOENT ? "sudo modprobe rdma_ucm" : "sudo chmod a+rw " CM_DEVICE);
}

bool check_devices(void)
{
	int count = 0;
	struct ibv_device **devices = ibv_get_device_list(&count);

	for (int i = 0; devices && i < count; i++)
		check_device(devices[i]);
	if (devices)
		ibv_free_device_list(devices);
	if (count == 0) {
		puts("RDMA devices");
		return explain_no_device();
	}
	check_connection_manager();
	return true;
}
