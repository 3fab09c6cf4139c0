/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses the command line, and knows which option belongs to which command. */
#include "options.h"

#include <errno.h>
#include <getopt.h>
#include <rpcrdma/api.h>
#include <string.h>

#include "common/message.h"
#include "trace/globs.h"

enum {
	DEFAULT_TOP = 5,
	MAX_TOP = 1000,
};

static const char help[] =
	"Usage: rpcrdma-trace show [--json] [--follow] [FILTER]... [SOURCE]...\n"
	"       rpcrdma-trace stats [--json] [--top N] [SOURCE]...\n"
	"       rpcrdma-trace export --format ctf|perfetto --output PATH [SOURCE]...\n"
	"       rpcrdma-trace select GLOBS [SOURCE]...\n"
	"\n"
	"A SOURCE is a trace file, a directory of them, Linux's ftrace text, or - for stdin.\n"
	"With none, the temporary traces of this user's running and crashed programs are read.\n"
	"\n"
	"show prints the events in order of time.\n"
	"  --json           as JSON Lines\n"
	"  --follow         and go on, until their writers have gone\n"
	"  --events GLOBS   only these, such as '*_err,call_*,-call_wait'\n"
	"  --xid XID        only one call's, with its doorbells and completions\n"
	"  --cid N, --cq N, --conn N, --core N, --pid N\n"
	"                   only those with this completion id, cq.id, connection, core or pid\n"
	"stats reports latency by procedure and stage, stalls, errors, and slow and open calls.\n"
	"  --json           as one JSON object\n"
	"  --top N          list N slow and N open calls (5)\n"
	"export writes a CTF directory, or a JSON file for Perfetto (- for stdout).\n"
	"select switches the events of running programs, such as '-*,*_err'.\n"
	"\n"
	"  --since TIME, --until TIME\n"
	"                   limit show, stats or export; times are as show prints them\n"
	"  --help, --version\n";

static const char *const command_names[COMMAND_COUNT] = {"show", "stats", "export", "select"};

static const struct option flags[] = {
	{"json", no_argument, NULL, 'j'},	  {"follow", no_argument, NULL, 'f'},
	{"events", required_argument, NULL, 'e'}, {"xid", required_argument, NULL, 'x'},
	{"cid", required_argument, NULL, 'i'},	  {"cq", required_argument, NULL, 'q'},
	{"conn", required_argument, NULL, 'n'},	  {"core", required_argument, NULL, 'c'},
	{"pid", required_argument, NULL, 'p'},	  {"since", required_argument, NULL, 's'},
	{"until", required_argument, NULL, 'u'},  {"top", required_argument, NULL, 't'},
	{"format", required_argument, NULL, 'F'}, {"output", required_argument, NULL, 'o'},
	{"help", no_argument, NULL, 'h'},	  {0},
};

/* The letters above that each command takes. */
static const char *const accepted[COMMAND_COUNT] = {"jfexiqncpsu", "jtsu", "Fosu", ""};

#define refuse(...) exit(complain(EXIT_USAGE, __VA_ARGS__))

static G_GNUC_NORETURN void print_help(void)
{
	fputs(help, stdout);
	exit(EXIT_OK);
}

static void heed_help(const char *word)
{
	if (!strcmp(word, "--help") || !strcmp(word, "-h"))
		print_help();
}

static uint64_t parse_number(const char *flag, const char *text, uint64_t max)
{
	const bool hex = !g_ascii_strncasecmp(text, "0x", 2);
	guint64 number;

	if (!g_ascii_string_to_unsigned(hex ? text + 2 : text, hex ? 16 : 10, 0, max, &number,
					NULL))
		refuse("bad value '%s' for --%s: expected a number up to %ju, with 0x if it is "
		       "hexadecimal",
		       text, flag, (uintmax_t)max);
	return number;
}

/* Reads a time as show prints it: ISO 8601, or seconds. */
static bool parse_time_text(const char *text, int64_t *ns)
{
	const char *point = strpbrk(text, ".,");
	GTimeZone *utc = g_time_zone_new_utc();
	GDateTime *date = g_date_time_new_from_iso8601(text, utc);
	char *end = NULL;
	const int64_t seconds = date ? g_date_time_to_unix(date) : g_ascii_strtoll(text, &end, 10);
	const bool good =
		date || (end > text &&
			 (!*end || (end == point && !point[1 + strspn(point + 1, "0123456789")])));
	int64_t fraction = 0;

	for (int64_t unit = NS_PER_S / 10; point && g_ascii_isdigit(*++point); unit /= 10)
		fraction += (*point - '0') * unit;
	*ns = time_clamp((__int128)seconds * NS_PER_S + (*text == '-' ? -fraction : fraction));
	if (date)
		g_date_time_unref(date);
	g_time_zone_unref(utc);
	return good;
}

static int64_t parse_time(const char *flag, const char *text)
{
	int64_t ns;

	if (!parse_time_text(text, &ns))
		refuse("bad value '%s' for --%s: expected a time such as 2027-01-02T11:49:25.5Z, "
		       "or seconds",
		       text, flag);
	return ns;
}

static const char *parse_globs(const char *text)
{
	if (trace_globs_check(text))
		refuse("%s", rpcrdma_last_error());
	return text;
}

static uint64_t *filter_of(struct show_options *show, int letter)
{
	uint64_t *const filters[] = {&show->xid,  &show->cid,  &show->cq,
				     &show->conn, &show->core, &show->pid};
	static const char letters[] = "xiqncp";

	return filters[strchr(letters, letter) - letters];
}

static void apply(struct options *options, const struct option *flag, const char *value)
{
	switch (flag->val) {
	case 'j':
		options->show.json = options->stats.json = true;
		break;
	case 'f':
		options->follow = true;
		break;
	case 'e':
		options->show.events = parse_globs(value);
		break;
	case 's':
		options->window.since_ns = parse_time(flag->name, value);
		break;
	case 'u':
		options->window.until_ns = parse_time(flag->name, value);
		break;
	case 't':
		options->stats.top = (uint32_t)parse_number(flag->name, value, MAX_TOP);
		break;
	case 'F':
		if (!g_ascii_strcasecmp(value, "ctf"))
			options->format = EXPORT_CTF;
		else if (!g_ascii_strcasecmp(value, "perfetto"))
			options->format = EXPORT_PERFETTO;
		else
			refuse("bad value '%s' for --format: expected ctf or perfetto", value);
		break;
	case 'o':
		options->output = value;
		break;
	default:
		*filter_of(&options->show, flag->val) = parse_number(flag->name, value, UINT32_MAX);
	}
}

static enum command parse_command(const char *word)
{
	if (!word)
		refuse("give a command: show, stats, export or select; see --help");
	heed_help(word);
	if (!strcmp(word, "--version")) {
		puts("librpcrdma " RPCRDMA_VERSION);
		exit(EXIT_OK);
	}
	for (enum command command = 0; command < COMMAND_COUNT; command++)
		if (!strcmp(word, command_names[command]))
			return command;
	refuse("unknown command '%s': expected show, stats, export or select", word);
}

/* argv[0] is skipped. */
static void parse_flags(struct options *options, int argc, char **argv)
{
	int index = 0;

	for (int letter; (letter = getopt_long(argc, argv, ":h", flags, &index)) != -1;) {
		if (letter == 'h')
			print_help();
		if (letter == ':')
			refuse("%s needs a value: see --help", argv[optind - 1]);
		if (letter == '?' && optopt && !g_str_has_prefix(argv[optind - 1], "--"))
			refuse("unknown option '-%c': see --help", optopt);
		if (letter == '?')
			refuse("unknown option '%s': see --help", argv[optind - 1]);
		if (!strchr(accepted[options->command], letter))
			refuse("%s does not take --%s: see --help", command_names[options->command],
			       flags[index].name);
		apply(options, &flags[index], optarg);
	}
	options->sources = argv + optind;
}

void options_parse(struct options *options, int argc, char **argv)
{
	int skipped = 1;

	*options = (struct options){
		.command = parse_command(argv[1]),
		.show = SHOW_EVERYTHING,
		.stats.top = DEFAULT_TOP,
		.window = WHOLE_TRACE,
	};
	/* Taken before the options, since it may begin with '-'. */
	if (options->command == COMMAND_SELECT) {
		if (!argv[2])
			refuse("select needs a list of event globs, such as '-*,*_err'");
		heed_help(argv[2]);
		options->globs = parse_globs(argv[++skipped]);
	}
	parse_flags(options, argc - skipped, argv + skipped);
	if (options->command == COMMAND_EXPORT && (!options->format || !options->output))
		refuse("export needs --format ctf|perfetto and --output PATH");
	if (options->format == EXPORT_CTF && !g_strcmp0(options->output, "-"))
		refuse("CTF cannot go to standard output: give --output DIR");
	if (options->window.since_ns > options->window.until_ns)
		refuse("--since is later than --until");
	options->show.window = options->stats.window = options->window;
}
