import subprocess


class Project:
    """A git work tree, as a developer has one."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *args):
        identity = ["-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.invalid"]
        return subprocess.check_output(["git", *identity, *args], cwd=self.folder, text=True)

    def write(self, files):
        for path, content in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(content)

    def commit(self, files):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", "Change things")

    def changed_on(self, branch):
        return self.git("diff", "--name-only", f"{branch}~", branch).split()
