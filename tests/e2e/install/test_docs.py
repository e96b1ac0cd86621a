"""Every `sh` block of every guide runs, against an installed tree, and no link is dead."""
# labels: plain
import re
import shutil
import unittest

from support import BUILD, SOURCE, Case, cached

GUIDES = sorted((SOURCE / "docs").glob("*.md"))
BLOCK = re.compile(r"(?:Save this as `([^`]+)`:\n\n)?^```(\w*)\n(.*?)^```$", re.M | re.S)


def anchors(page):
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", page.read_text())]


class Docs(Case):
    def test_examples_run(self):
        prefix = self.folder / "installed"
        self.execute("cmake", "--install", BUILD, "--prefix", prefix)
        libraries = prefix / cached("CMAKE_INSTALL_LIBDIR")
        variables = {"PATH": f"{prefix}/bin:/usr/bin:/bin",
                     "PKG_CONFIG_PATH": libraries / "pkgconfig"}
        ran = 0
        for guide in GUIDES:
            folder = self.folder / guide.stem
            shutil.copytree(SOURCE / "examples", folder / "examples")
            (folder / "build").mkdir()
            (folder / "build" / "examples").symlink_to(BUILD / "examples")
            for name, language, text in BLOCK.findall(guide.read_text()):
                if name:
                    (folder / name).write_text(text)
                elif language == "sh":
                    with self.subTest(guide=guide.name, block=text):
                        self.execute("bash", "-ec", text, cwd=folder, env=variables)
                    ran += 1
        self.assertGreater(ran, 5)

    def test_links(self):
        for page in GUIDES + [SOURCE / "README.md", SOURCE / "CONTRIBUTING.md"]:
            for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
                linked = page.parent / target if target else page
                with self.subTest(page=page.name, target=target, anchor=anchor):
                    self.assertTrue(linked.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(linked))

    def test_every_variable_of_ours_is_listed(self):
        used = {name for file in (SOURCE / "src").rglob("*.[ch]")
                for name in re.findall(r'"(SOJOURN_[A-Z_]+)', file.read_text())}
        listed = re.findall(r"SOJOURN_[A-Z_]+", (SOURCE / "docs" / "environment.md").read_text())
        self.assertIn("SOJOURN_SESSION", used)
        self.assertEqual(used - set(listed), set())


unittest.main()
