"""A region as a decorator.

Regions belong to threads, and a suspended function lends its thread to others. So a generator or a
coroutine is timed one step at a time, from each resumption to the next suspension.
"""

import functools
import inspect
import types
from typing import Any, AsyncGenerator, Callable, ContextManager, Generator

Function = Callable[..., Any]
Region = ContextManager[object]
Steps = Generator[Any, Any, Any]


def step_through(region: Region, steps: Any) -> Steps:
    """`yield from steps`, with the region open whenever `steps` runs."""
    resume, argument = steps.send, None
    while True:
        try:
            with region:
                # In a list, so that no name keeps the value alive while we are suspended.
                produced = [resume(argument)]
        except StopIteration as stop:
            return stop.value
        finally:
            argument = None
        try:
            resume, argument = steps.send, (yield produced.pop())
        except GeneratorExit:
            with region:
                steps.close()
            raise
        except BaseException as error:
            resume, argument = steps.throw, error


@types.coroutine
def await_in_steps(region: Region, awaitable: Any) -> Steps:
    return (yield from step_through(region, awaitable))


def wrap_function(region: Region, function: Function) -> Function:
    def timed(*arguments: Any, **keywords: Any) -> Any:
        with region:
            return function(*arguments, **keywords)
    return timed


def wrap_generator(region: Region, function: Function) -> Function:
    def timed(*arguments: Any, **keywords: Any) -> Steps:
        return (yield from step_through(region, function(*arguments, **keywords)))
    code = getattr(function, "__code__", None)
    awaitable = code and code.co_flags & inspect.CO_ITERABLE_COROUTINE
    return types.coroutine(timed) if awaitable else timed


def wrap_coroutine(region: Region, function: Function) -> Function:
    async def timed(*arguments: Any, **keywords: Any) -> Any:
        return await await_in_steps(region, function(*arguments, **keywords))
    return timed


def wrap_async_generator(region: Region, function: Function) -> Function:
    async def timed(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        items = function(*arguments, **keywords)
        resume, argument = items.asend, None
        while True:
            try:
                produced = [await await_in_steps(region, resume(argument))]
            except StopAsyncIteration:
                return
            try:
                resume, argument = items.asend, (yield produced.pop())
            except GeneratorExit:
                await await_in_steps(region, items.aclose())
                raise
            except BaseException as error:
                resume, argument = items.athrow, error
    return timed


def decorate(region: Region, function: Any) -> Any:
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(decorate(region, function.__func__))
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"a region decorates a function, not {function!r}")
    wrap = wrap_function
    if inspect.isgeneratorfunction(function):
        wrap = wrap_generator
    elif inspect.iscoroutinefunction(function):
        wrap = wrap_coroutine
    elif inspect.isasyncgenfunction(function):
        wrap = wrap_async_generator
    return functools.wraps(function)(wrap(region, function))


def decorate_by_name(make_region: Callable[[str], Region], function: Any) -> Any:
    """A bare `@sojourn.region`."""
    name = getattr(getattr(function, "__func__", function), "__qualname__", None)
    if not isinstance(name, str):
        raise TypeError(f"a region's name must be a str, not {type(function).__name__}")
    return decorate(make_region(name), function)
