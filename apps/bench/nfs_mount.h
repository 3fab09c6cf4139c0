/* SPDX-License-Identifier: BSD-3-Clause */
/* The client of MOUNT, which runs on TCP even where NFS does not. */
#pragma once

#include "nfs_client.h"

struct nfs_export {
	const char *url; /* of the NFS server */
	const char *path;
	uint32_t mount_port; /* 0: what the host's rpcbind says, or else MOUNT3_PORT */
};

/* Gets the export's handle. False after saying why not. */
bool nfs_mount(struct nfs_export *target, struct nfs_handle *root);

/* Tells the server, if it still listens, to strike this host from its list. */
void nfs_unmount(const struct nfs_export *target);
