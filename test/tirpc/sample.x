/* SPDX-License-Identifier: BSD-3-Clause */
/* A service that knows nothing of RDMA. */
typedef opaque blob<>;

struct pair {
	int first;
	int second;
};

struct caller {
	unsigned flavor;
	unsigned uid;
	unsigned gid;
	unsigned family;
	string machine<>;
};

program SAMPLE_PROGRAM {
	version SAMPLE_VERSION {
		int ADD(pair) = 1;
		blob ECHO(blob) = 2;
		blob FILL(unsigned) = 3;
		caller WHO(void) = 4;
		void NOTE(blob) = 5; /* never answered */
		unsigned NOTES(void) = 6;
		void HOLD(void) = 7; /* answered once the test allows */
		void SECRET(void) = 8;
		void STOP(void) = 9;
	} = 3;
} = 0x20000099;
