/* SPDX-License-Identifier: BSD-3-Clause */
#include "app.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

static const char *const drivers[] = {[APP_VERBS] = "verbs", [APP_MLX5] = "mlx5", NULL};

#define APP(member) FIELD(struct app_options, member)

static const struct setting settings[] = {
	{"cores", "LIST", "CPUs to poll on, a queue each, such as 2,4-7 (default: one)",
	 SETTING_TEXT, APP(cores)},
	{"driver", "NAME", "behind rdma:// addresses: verbs (default) or mlx5", SETTING_CHOICE,
	 APP(driver), .choices = drivers},
	{"inline-size", "SIZE", "largest message without chunks (4k; 5k for NFS)", SETTING_SIZE,
	 APP(engine.inline_size), .min = 1 << 10, .max = 64 << 10, .step = 1 << 10},
	{"max-message", "SIZE", "largest call or reply (17m)", SETTING_SIZE,
	 APP(engine.max_message), .min = 64 << 10, .max = 1 << 30},
	{"credits", "N", "most calls in flight on a connection (128)", SETTING_NUMBER,
	 APP(engine.credits), .min = 1, .max = 1024},
	{"receive-buffers", "N", "per queue and device (32768 on shm, 4096 on a NIC)", SETTING_SIZE,
	 APP(engine.receive_buffers), .min = 256, .max = 64 << 10},
	{"pool-size", "SIZE", "each of a queue's payload pools (twice max-message)", SETTING_SIZE,
	 APP(engine.pool_size), .min = 128 << 10, .max = 64ULL << 30},
	{"idle", "TIME", "quiet time before a queue sleeps (200us)", SETTING_TIME,
	 APP(engine.idle_us), .min = 1, .max = 60000000},
	{"busy-poll", NULL, "never sleep", SETTING_SWITCH, APP(engine.busy_poll)},
	{"stall-timeout", "TIME", "drop a peer that accepts nothing for this long (10s)",
	 SETTING_TIME, APP(stall_timeout_us), .min = 1000, .max = 3600000000, .step = 1000},
	{"no-hugepages", NULL, "use ordinary pages", SETTING_SWITCH, APP(engine.no_hugepages)},
	{"no-windows", NULL, "register memory per call instead of binding windows", SETTING_SWITCH,
	 APP(engine.no_windows)},
	{"trace", "DIR", "keep the trace files here", SETTING_TEXT, APP(engine.trace_dir)},
	{"trace-events", "LIST", "events to record, such as '-*,*_err' (all)", SETTING_TEXT,
	 APP(engine.trace_events)},
	{"trace-records", "N", "records in each queue's trace ring (64k)", SETTING_SIZE,
	 APP(engine.trace_records), .min = 128, .max = 1 << 28, .power_of_two = true},
	{"verbose", NULL, "log connections too, not only trouble", SETTING_SWITCH, APP(verbose)},
	{0},
};

static atomic_bool signalled;
static sem_t signal_arrived;

struct setting_group app_settings(struct app_options *options)
{
	return (struct setting_group){.section = "engine", .settings = settings, .values = options};
}

static void note_signal(int number)
{
	(void)number;
	atomic_store(&signalled, true);
	sem_post(&signal_arrived);
}

bool app_signalled(void)
{
	return atomic_load_explicit(&signalled, memory_order_relaxed);
}

void app_wait_for_signal(void)
{
	while (!app_signalled())
		sem_wait(&signal_arrived);
}

static void prepare_process(void)
{
	const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
	struct rlimit files;

	sem_init(&signal_arrived, 0, 0);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);

	/* Each connection takes a descriptor, and the usual soft limit is 1024. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static void log_line(enum rpcrdma_log_level level, const char *line, void *context)
{
	const struct app *app = context;

	if (level != RPCRDMA_LOG_INFO || app->options.verbose)
		say("%s", line);
}

/* The last allowed CPU for a server and the one before for a client: CPU 0 has more interrupts. */
static unsigned int default_cpu(enum app_role role)
{
	unsigned int last = 0, before_last = 0, count = 0;
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return 0;
	for (unsigned int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed)) {
			before_last = count++ ? last : cpu;
			last = cpu;
		}
	}
	return role == APP_SERVER ? last : before_last;
}

int app_failure(int error)
{
	return complain(error == -EINVAL ? EXIT_USAGE : EXIT_FAILED, "%s", rpcrdma_last_error());
}

int app_start(struct app *app, enum app_role role)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct rpcrdma_engine_options options = app->options.engine;
	char one_cpu[12];
	int error;

	pthread_once(&once, prepare_process);
	options.size = sizeof(options);
	options.driver = drivers[app->options.driver];
	options.stall_timeout_ms = (uint32_t)(app->options.stall_timeout_us / 1000);
	options.log = log_line;
	options.log_context = app;
	snprintf(one_cpu, sizeof(one_cpu), "%u", default_cpu(role));

	error = rpcrdma_engine_create(&options, &app->engine);
	if (error == 0)
		error = rpcrdma_lcores_create(app->engine,
					      app->options.cores ? app->options.cores : one_cpu,
					      &app->lcores);
	return error ? app_failure(error) : EXIT_OK;
}

void app_stop(struct app *app)
{
	if (app->listener)
		rpcrdma_listener_close(app->listener);
	atomic_store(&app->stopping, true);
	if (app->lcores) {
		for (uint32_t i = 0; i < rpcrdma_lcores_count(app->lcores); i++)
			rpcrdma_queue_wake(rpcrdma_lcores_queue(app->lcores, i));
		rpcrdma_lcores_destroy(app->lcores);
	}
	if (app->engine && rpcrdma_engine_destroy(app->engine))
		say("%s", rpcrdma_last_error());
}

static void poll_until_stopped(struct rpcrdma_queue *queue, uint32_t index, void *context)
{
	const struct app *app = context;

	(void)index;
	while (!app_stopping(app))
		if (rpcrdma_queue_poll(queue) == 0)
			rpcrdma_queue_idle(queue, -1);
}

int app_listen(struct app *app, const char *url, const struct rpcrdma_listen_options *options,
	       rpcrdma_lcore_fn *loop, void *context)
{
	const int error = rpcrdma_listen(app->engine, url, options, &app->listener);

	if (error)
		return app_failure(error);
	rpcrdma_lcores_launch(app->lcores, loop ? loop : poll_until_stopped, loop ? context : app);
	return EXIT_OK;
}

void app_serve_until_signal(const struct app *app)
{
	printf("listening on %s\n", rpcrdma_listener_url(app->listener));
	fflush(stdout);
	app_wait_for_signal();
}
