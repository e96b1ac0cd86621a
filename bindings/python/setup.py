"""What pyproject.toml cannot say: the extension, and that one wheel serves 3.8 and later."""

from setuptools import Extension, setup  # type: ignore

setup(
    ext_modules=[Extension("sojourn._native", ["native.c"], libraries=["dl"], py_limited_api=True)],
    options={"bdist_wheel": {"py_limited_api": "cp38"}},
)
