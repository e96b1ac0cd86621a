/*
 * sojourn.region, on the stable ABI. It does not link libsojourn: it finds the copy that `sojourn`
 * preloaded, so the same build works, and does nothing, where Sojourn is not installed.
 */
#define Py_LIMITED_API 0x03080000
#include <Python.h>

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    NAME_LIMIT_BYTES = 1024,
    CACHE_LIMIT = 16384
};

/* It holds no state of a call, so one serves every thread and every depth. */
struct region {
    PyObject head;
    PyObject *name;
    uint32_t timer; /* 0 if nothing is measured. */
};

static struct {
    uint32_t (*timer_get)(const char *name);
    int (*enter)(uint32_t timer);
    int (*leave)(uint32_t timer);
} library;

static PyObject *regions_by_name;

PyMODINIT_FUNC PyInit__native(void);

static void find_library(void)
{
    void *handle = RTLD_DEFAULT;
    const char *report = getenv("SOJOURN_REPORT");
    if (!dlsym(handle, "sj_timer_get") && report && *report) {
        handle = dlopen("libsojourn.so.1", RTLD_NOW);
        if (!handle)
            PySys_WriteStderr("sojourn: cannot honour SOJOURN_REPORT: %.500s\n", dlerror());
    }
    library.enter = dlsym(handle, "sj_enter");
    library.leave = dlsym(handle, "sj_leave");
    library.timer_get = library.enter && library.leave ? dlsym(handle, "sj_timer_get") : NULL;
    dlerror();
}

/* Names are checked even when nothing is measured, so that measuring changes no behaviour. */
static PyObject *make_region(PyTypeObject *type, PyObject *name)
{
    PyObject *bytes = PyUnicode_AsEncodedString(name, "utf-8", "backslashreplace");
    if (!bytes)
        return NULL;
    const char *text = PyBytes_AsString(bytes);
    Py_ssize_t size = PyBytes_Size(bytes);
    struct region *region = NULL;
    if (size < 1 || size > NAME_LIMIT_BYTES)
        PyErr_Format(PyExc_ValueError, "a region's name must have 1 to %d bytes, not %zd",
                     NAME_LIMIT_BYTES, size);
    else if (strlen(text) != (size_t)size)
        PyErr_SetString(PyExc_ValueError, "a region's name must not contain NUL");
    else
        region = (struct region *)PyType_GenericAlloc(type, 0);
    if (region) {
        Py_INCREF(name);
        region->name = name;
        region->timer = library.timer_get ? library.timer_get(text) : 0;
    }
    Py_DECREF(bytes);
    return (PyObject *)region;
}

static PyObject *call_decorator(const char *name, PyObject *first, PyObject *second)
{
    PyObject *module = PyImport_ImportModule("sojourn._decorator");
    PyObject *result = module ? PyObject_CallMethod(module, name, "OO", first, second) : NULL;
    Py_XDECREF(module);
    return result;
}

static PyObject *region_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"name", NULL};
    PyObject *name;
    if (!keywords && PyTuple_Size(arguments) == 1)
        name = PyTuple_GetItem(arguments, 0);
    else if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:region", names, &name))
        return NULL;
    if (!PyUnicode_Check(name))
        return call_decorator("decorate_by_name", (PyObject *)type, name);
    int cacheable = PyUnicode_CheckExact(name);
    PyObject *region = cacheable ? PyDict_GetItem(regions_by_name, name) : NULL;
    if (region) {
        Py_INCREF(region);
        return region;
    }
    region = make_region(type, name);
    if (region && cacheable && PyDict_Size(regions_by_name) < CACHE_LIMIT &&
        PyDict_SetItem(regions_by_name, name, region) < 0)
        Py_CLEAR(region);
    return region;
}

static void region_free(PyObject *self)
{
    PyObject *type = (PyObject *)Py_TYPE(self);
    Py_XDECREF(((struct region *)self)->name);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *region_enter(PyObject *self, PyObject *unused)
{
    (void)unused;
    uint32_t timer = ((struct region *)self)->timer;
    if (timer)
        library.enter(timer);
    Py_INCREF(self);
    return self;
}

static PyObject *region_exit(PyObject *self, PyObject *exception)
{
    (void)exception;
    uint32_t timer = ((struct region *)self)->timer;
    if (timer)
        library.leave(timer);
    Py_RETURN_NONE;
}

static PyObject *region_call(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"", NULL};
    PyObject *function;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:region", names, &function))
        return NULL;
    return call_decorator("decorate", self, function);
}

static PyObject *region_repr(PyObject *self)
{
    return PyUnicode_FromFormat("sojourn.region(%R)", ((struct region *)self)->name);
}

/* A handle means nothing in another process, so a region is pickled as its name. */
static PyObject *region_reduce(PyObject *self, PyObject *unused)
{
    (void)unused;
    return Py_BuildValue("O(O)", Py_TYPE(self), ((struct region *)self)->name);
}

static PyMethodDef region_methods[] = {
    {"__enter__", region_enter, METH_NOARGS, NULL},
    {"__exit__", region_exit, METH_VARARGS, NULL},
    {"__reduce__", region_reduce, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot region_slots[] = {
    {Py_tp_doc, "region(name)\n--\n\nTimes a `with` block, or each call of a decorated function."},
    {Py_tp_new, region_new},
    {Py_tp_dealloc, region_free},
    {Py_tp_call, region_call},
    {Py_tp_repr, region_repr},
    {Py_tp_methods, region_methods},
    {0},
};

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "sojourn._native", NULL, -1};
    static PyType_Spec specification = {"sojourn.region", sizeof(struct region), 0,
                                        Py_TPFLAGS_DEFAULT, region_slots};
    find_library();
    regions_by_name = PyDict_New();
    PyObject *module = regions_by_name ? PyModule_Create(&definition) : NULL;
    PyObject *type = module ? PyType_FromSpec(&specification) : NULL;
    if (type && PyModule_AddObject(module, "region", type) == 0)
        return module;
    Py_XDECREF(type);
    Py_XDECREF(module);
    return NULL;
}
