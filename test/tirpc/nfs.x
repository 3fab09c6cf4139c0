/* SPDX-License-Identifier: BSD-3-Clause */
/* Just enough NFS (RFC 1813, 7530) to find a file, write it and read it, when all goes well. */
typedef opaque file_handle<64>;

/* COMPOUND of PUTROOTFH, LOOKUP and GETFH. */
struct find_args {
	opaque tag<>;
	unsigned minor_version;
	unsigned op_count;
	unsigned putrootfh;
	unsigned lookup;
	string name<>;
	unsigned getfh;
};

struct find_results {
	unsigned status;
	opaque tag<>;
	unsigned op_count;
	unsigned ops_and_statuses[6];
	file_handle file;
};

struct read_args {
	file_handle file;
	unsigned hyper offset;
	unsigned count;
};

struct attributes {
	opaque bytes[84];
};

struct read_results {
	unsigned status;
	attributes *file_attributes;
	unsigned count;
	bool eof;
	opaque data<>;
};

struct write_args {
	read_args range;
	unsigned stable;
	opaque data<>;
};

program NFS_PROGRAM {
	version NFS_V3 {
		void NOTHING(void) = 0;
		read_results READ(read_args) = 6;
		unsigned WRITE(write_args) = 7; /* the status alone */
	} = 3;
	version NFS_V4 {
		find_results FIND(find_args) = 1;
	} = 4;
} = 100003;
