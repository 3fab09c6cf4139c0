/* SPDX-License-Identifier: BSD-3-Clause */
#include "shm/stage.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PATIENCE_MS = 120000,
};

_Atomic bool pretend_other_user;

uid_t __real_geteuid(void);

__attribute__((used)) uid_t __wrap_geteuid(void)
{
	return __real_geteuid() + pretend_other_user;
}

const char *stage_url(unsigned int number)
{
	static uint64_t first_use;
	static char url[URL_MAX];

	if (!first_use)
		first_use = clock_ns(CLOCK_REALTIME);
	snprintf(url, sizeof(url), "shm://fault-%d-%ju-%u", getpid(), (uintmax_t)first_use, number);
	return url;
}

void stage_init(struct host *host, const char *url)
{
	host_init(host, STAGE_MAX_MESSAGE);
	host->options.stall_timeout_ms = STAGE_LONG_MS;
	snprintf(host->url, sizeof(host->url), "%s", url);
}

void stage_start(struct host *host, const char *url)
{
	stage_init(host, url);
	require_ok(host_start(host));
}

struct rpcrdma_client *stage_open(const struct host *host, const char *url)
{
	const struct rpcrdma_client_options options = {
		.size = sizeof(options), .timeout_ms = STAGE_LONG_MS, .max_sends = UINT8_MAX};
	struct rpcrdma_client *client;

	require_ok(rpcrdma_client_open(host->queues[0], url, &options, &client));
	return client;
}

void stage_poll(struct host *host, int max_ms)
{
	if (rpcrdma_queue_poll(host->queues[0]) == 0)
		rpcrdma_queue_idle(host->queues[0], max_ms);
}

uint64_t stage_now_ms(void)
{
	return clock_ns(CLOCK_MONOTONIC) / 1000000;
}

void stage_step(struct host *host, uint64_t start_ms, const char *what)
{
	require(stage_now_ms() - start_ms < PATIENCE_MS, "still not true: %s", what);
	service_answer_deferred(&host->service);
	stage_poll(host, 1);
}

struct job *stage_submit(struct host *host, struct rpcrdma_client *client, struct plan plan)
{
	struct job *job = host_idle_job(host);

	job_make_plain(job);
	require_ok(job_submit(job, client, plan));
	return job;
}

int stage_call(struct host *host, struct rpcrdma_client *client, struct plan plan)
{
	const struct job *job = stage_submit(host, client, plan);

	stage_until(host, !job->busy);
	return job->status;
}

/* The control thread destroys links after their queue has done with them. */
static bool has_links(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	bool found = false;

	for (char line[PATH_MAX]; !found && fgets(line, sizeof(line), maps);)
		found = strstr(line, "rpcrdma-rings");
	fclose(maps);
	return found;
}

void stage_await_vacancy(struct host *host)
{
	stage_until(host, host_is_vacant(host) && !host_busy_jobs(host) && !has_links());
}

struct footprint stage_warm_up(struct host *host)
{
	struct rpcrdma_client *client = stage_open(host, host->url);

	require_ok(stage_call(host, client, (struct plan){0}));
	rpcrdma_client_close(client);
	stage_await_vacancy(host);
	/* This takes the engine's lock, and so waits for the last link to be destroyed whole. */
	rpcrdma_listener_close(host->listener);
	require_ok(host_listen(host));
	return footprint();
}

void stage_run(struct traffic *traffic, uint64_t count)
{
	const uint64_t target = traffic->finished + count;

	stage_until(traffic->host, (traffic_top_up(traffic), traffic->finished >= target));
}

void stage_drain(struct traffic *traffic)
{
	stage_until(traffic->host, traffic->in_flight == 0);
	rpcrdma_client_close(traffic->client);
}

pid_t actor_start(const char *role, const char *url)
{
	char *const argv[] = {getenv("RPCRDMA_ACTOR"), (char *)role, (char *)url, NULL};
	posix_spawn_file_actions_t files;
	int ready[2];
	pid_t actor;
	char nothing;

	require(argv[0], "set RPCRDMA_ACTOR to the path of the actor program");
	require_ok(pipe2(ready, O_CLOEXEC));
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, plans_start(), STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&files, ready[1], STDOUT_FILENO);
	require_ok(posix_spawn(&actor, argv[0], &files, NULL, argv, environ));
	posix_spawn_file_actions_destroy(&files);
	close(ready[1]);
	require_ok(read(ready[0], &nothing, 1));
	close(ready[0]);
	return actor;
}

static bool await_freeze(pid_t actor, int flags)
{
	int status;

	if (waitpid(actor, &status, WUNTRACED | flags) == 0)
		return false;
	require(WIFSTOPPED(status), "an actor has ended by itself: status 0x%x", status);
	return true;
}

void actor_freeze(pid_t actor)
{
	require_ok(kill(actor, SIGSTOP));
	await_freeze(actor, 0);
}

bool actor_has_frozen(pid_t actor)
{
	return await_freeze(actor, WNOHANG);
}

void actor_resume(pid_t actor)
{
	require_ok(kill(actor, SIGCONT));
}

void actor_kill(pid_t actor)
{
	int status;

	require_ok(kill(actor, SIGKILL));
	require(waitpid(actor, &status, 0) == actor && WIFSIGNALED(status) &&
			WTERMSIG(status) == SIGKILL,
		"an actor has ended by itself: status 0x%x", status);
}
