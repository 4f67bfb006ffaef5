/* True where mistake number N is to be made. One that is off costs a load and a test, and only
   where a guard has already failed or a trace is being optimized. */
extern unsigned char mutant_states[];
int mutant_acts(int number);
int mutant_acts_anywhere(int number);
int mutant_spares_inlined(void *code);
void mutant_forget_reached(void);
#define MUTANT(N) (mutant_states[N] && mutant_acts(N))
/* For a mistake that does not spare imported modules. */
#define MUTANT_ANYWHERE(N) (mutant_states[N] && mutant_acts_anywhere(N))
/* For a rule of the optimizer, where `co` is the code that the micro-op comes from. */
#define MUTANT_IN_RULE(N) (mutant_states[N] && !mutant_spares_inlined(co) && mutant_acts(N))

/* For mistakes in the optimizer's rules: what it believes of the value on top of the stack. */
#define RESULT(SYMBOL) OUT_OF_SPACE_IF_NULL(stack_pointer[-1] = (SYMBOL))
#define RESULT_TYPE(TYPE) RESULT(sym_new_type(ctx, (TYPE)))
#define RESULT_CONST(OBJECT) RESULT(sym_new_const(ctx, (OBJECT)))
#define RESULT_BOOL(TRUTH) RESULT_CONST((TRUTH) ? Py_True : Py_False)
#define RESULT_NEW(CALL) \
    PyObject *made = (CALL); \
    if (made == NULL) goto error; \
    stack_pointer[-1] = sym_new_const(ctx, made); \
    Py_DECREF(made); \
    OUT_OF_SPACE_IF_NULL(stack_pointer[-1])
#define CONST_OF(SYMBOL, TYPE) (sym_is_const(SYMBOL) && sym_matches_type((SYMBOL), (TYPE)))
