# SPDX-License-Identifier: BSD-3-Clause
"""Config files: the shipped profiles, files as people save them, and their mistakes."""

import unittest
from pathlib import Path

from tool import ToolTest, fresh_url

PROFILES = Path(__file__).parents[2] / "config"
PLAIN = """\
# A comment
[engine]
max-message = 1m

[bench]
op = write
size = 2k,3k
depth = 5 ; another
count = 7
"""


class Config(ToolTest):
    def write(self, content):
        path = self.scratch() / "my settings.ini"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def points(self, url, *args):
        return [(point["op"], point["size"], point["depth"], point["ops"])
                for point in self.measure(url, *args)["points"]]

    def test_the_profiles_work_at_both_ends(self):
        for name, point in [("low-latency", ("echo", 64, 1)), ("throughput", ("read", 1 << 20, 8)),
                            ("many-clients", ("echo", 4096, 1)), ("laptop", ("echo", 4096, 16))]:
            with self.subTest(name):
                config = ["--config", PROFILES / f"{name}.ini"]
                args = [*config, "--connections=2", "--count=20", "--verify"]
                self.assertEqual(self.points(self.serve(*config), *args), [(*point, 20)])
                self.doCleanups()

    def test_every_way_of_saving_reads_the_same(self):
        url = self.serve()
        for name, text in {
            "plain": PLAIN,
            "CRLF and a byte-order mark": "\ufeff" + PLAIN.replace("\n", "\r\n"),
            "a mark before a section": "\ufeff" + PLAIN.partition("\n")[2],
            "capitals and underscores": PLAIN.upper().replace("-", "_"),
            "indents": PLAIN.replace("\n", "  \n\t "),
            "spaces": PLAIN.replace("[", "[ ").replace("]", " ] ").replace(",", " , "),
            "no spaces or last newline": PLAIN.replace(" = ", "=").rstrip(),
            "quotes": PLAIN.replace("write", '"write"').replace("2k,3k", "'2k,3k'"),
            "a # after a value": PLAIN.replace(";", "#"),
            "a long comment": PLAIN + "# " + "depth = 9 " * 100,
            "a mark before a long comment": "\ufeff# " + "x" * 300 + PLAIN,
            "no-break spaces": PLAIN.replace(" ", "\xa0").replace("\n", "\xa0\n\xa0"),
            "another tool's section": PLAIN + "[nfsd]\nread-only = yes\n",
        }.items():
            with self.subTest(name):
                self.assertEqual(self.points(url, "--config", self.write(text)),
                                 [("write", 2048, 5, 7), ("write", 3072, 5, 7)])

    def test_flags_override_from_either_side(self):
        args = ["--depth", 2, "--config", self.write(PLAIN + "json = no\n"), "--size", 9]
        self.assertEqual(self.points(self.serve(), *args), [("write", 9, 2, 7)])

    def test_engine_keys_reach_the_engine(self):
        self.assert_refused(1, ["run", self.serve(), "--config", self.write(PLAIN), "--size", "2m"],
                            "write of 2097152 bytes failed")

    def test_a_mistake_is_named_with_its_line(self):
        for content, line, words in [
            ("[engine]\n\ncredit = 4\n", 3, ["'credit'", "credits"]),
            ("[engine]\r\n# x\r\ncredits = 0\r\n", 3, ["'0'", "from 1 to 1024"]),
            ("[bench]\nop =\n", 2, ["echo, null, read or write"]),
            ("[engin]\ncredits = 4\n", 2, ["[engin]", "[engine]"]),
            ("credits = 4\n", 1, ["[engine]"]),
            ("[engine]\nbusy-poll\n", 2, ["key = value"]),
            ("[engine]\nbusy-poll\ncredit = 4\n", 2, ["key = value"]),
            ("[engine]\ntrace = " + "x" * 300, 2, ["longer than"]),
            ('[engine]\ntrace = "run #2"\n', 2, ["closing quote", "comment"]),
            (PLAIN.encode("utf-16"), 1, ["UTF-8"]),
            (PLAIN.replace("\n", "\r"), 1, ["line ends"]),
        ]:
            with self.subTest(content):
                path = self.write(content)
                self.assert_refused(2, ["run", fresh_url(), "--config", path],
                                    f"{path}:{line}: ", *words)

    def test_a_file_that_cannot_be_read(self):
        directory = self.scratch()
        for path in directory, directory / "absent.ini":
            self.assert_refused(2, ["serve", fresh_url(), "--config", path], str(path))


unittest.main()
