/* Reads the switches. The build puts `mutant_names` before this text. */

#define MUTANT_COUNT ((int)Py_ARRAY_LENGTH(mutant_names))
enum { MUTANT_OFF, MUTANT_ON, MUTANT_PROBED, MUTANT_REACHED };

unsigned char mutant_states[sizeof mutant_names / sizeof *mutant_names];
static int mutant_probing, mutant_everywhere;

static void
mutant_switch_on(const char *name, size_t length)
{
    for (int number = 0; number < MUTANT_COUNT; number++) {
        const char *known = mutant_names[number];
        if (strlen(known) == length && memcmp(known, name, length) == 0) {
            mutant_states[number] = mutant_probing ? MUTANT_PROBED : MUTANT_ON;
            return;
        }
    }
    fprintf(stderr, "CPYTHON_MUTANTS: no mutant is called %.*s\n", (int)length, name);
    exit(2);
}

static int
mutant_flag(const char *variable)
{
    const char *value = getenv(variable);
    return value != NULL && strcmp(value, "1") == 0;
}

__attribute__((constructor)) static void
mutant_read_switches(void)
{
    mutant_probing = mutant_flag("CPYTHON_MUTANTS_PROBE");
    mutant_everywhere = mutant_flag("CPYTHON_MUTANTS_EVERYWHERE");
    const char *rest = getenv("CPYTHON_MUTANTS");
    while (rest != NULL && *rest != '\0') {
        size_t length = strcspn(rest, ",");
        if (length > 0) {
            mutant_switch_on(rest, length);
        }
        rest += length + (rest[length] == ',');
    }
}

static int
mutant_file_starts(PyObject *file, const char *start)
{
    for (Py_ssize_t at = 0; start[at] != '\0'; at++) {
        if (at >= PyUnicode_GET_LENGTH(file) || PyUnicode_READ_CHAR(file, at) != (Py_UCS4)start[at]) {
            return 0;
        }
    }
    return 1;
}

/* A mistake that broke start-up or the fuzzer's own modules would be hit by any program. */
static int
mutant_spares_running_code(void)
{
    _PyInterpreterFrame *frame = _PyThreadState_GetFrame(_PyThreadState_GET());
    if (frame == NULL) {
        return 1;
    }
    /* importlib runs before it has given itself a spec. */
    if (mutant_file_starts(_PyFrame_GetCode(frame)->co_filename, "<frozen ")) {
        return 1;
    }
    /* A walk, as a lookup could call a key's __eq__. A module's spec is among its first names. */
    PyObject *key, *value;
    Py_ssize_t position = 0;
    while (position < 8 && PyDict_Next(frame->f_globals, &position, &key, &value)) {
        if (key == &_Py_ID(__spec__)) {
            return value != Py_None;
        }
    }
    return 0;
}

/* A trace may inline the fuzzer's `observe`. Of inlined code, only the file is always known. */
int
mutant_spares_inlined(void *code)
{
    _PyInterpreterFrame *frame = _PyThreadState_GetFrame(_PyThreadState_GET());
    PyObject *file = ((PyCodeObject *)code)->co_filename;
    if (mutant_everywhere || PyUnicode_Compare(file, _PyFrame_GetCode(frame)->co_filename) == 0) {
        return 0;
    }
    return mutant_file_starts(file, "/") || mutant_file_starts(file, "<frozen ");
}

int
mutant_acts(int number)
{
    if (mutant_states[number] == MUTANT_REACHED
        || (!mutant_everywhere && mutant_spares_running_code())) {
        return 0;
    }
    return mutant_acts_anywhere(number);
}

int
mutant_acts_anywhere(int number)
{
    int state = mutant_states[number];
    if (state == MUTANT_PROBED) {
        /* Stderr is the one place where a confined program can write. */
        dprintf(2, "mutant reached: %s\n", mutant_names[number]);
        mutant_states[number] = MUTANT_REACHED;
    }
    return state == MUTANT_ON;
}

/* Called as any module starts to run, so that programs which share a process each report. */
void
mutant_forget_reached(void)
{
    for (int number = 0; mutant_probing && number < MUTANT_COUNT; number++) {
        if (mutant_states[number] == MUTANT_REACHED) {
            mutant_states[number] = MUTANT_PROBED;
        }
    }
}
