/* SPDX-License-Identifier: BSD-3-Clause */
/* The kernel's answers in NFS's terms. */
#pragma once

#include "store.h"

/* @rc is 0 or a negative errno value. */
nfsstat3 to_status(int rc);

fattr3 to_attributes(const struct store *store, const struct statx *stat);
post_op_attr to_post_op(const struct store *store, const struct statx *stat);

/* The handle points into @id. */
nfs_fh3 to_handle(struct file_id *id);

/* On the worker thread: weak cache consistency data, @before as it was found, and as it is now. */
wcc_data to_change(struct store *store, const struct object *before);
