/* Gives TFLite Micro's Python wheel an Ethos-U kernel, which it is built without.
 *
 * The wheel has no headers, so what is needed of its types is declared here. It has no function that
 * adds an operator either, so this takes the place of a custom operator that no test uses.
 */
#include "ethosu_driver.h"

struct dims {
    int size;
    int data[1];
};

struct eval_tensor {
    void *data;
    struct dims *dims;
};

struct registration {
    void *init, *free, *prepare;
    int (*invoke)(void *context, void *node);
    void *reset;
    int32_t builtin_code;
    const char *custom_name;
};

struct resolver {
    struct {
        void *find_builtin;
        struct registration *(*find_custom)(struct resolver *, const char *);
    } *methods;
};

const struct eval_tensor *operand(void *context, void *node, int index)
    __asm__("_ZN6tflite5micro12GetEvalInputEPKNS0_13TfLiteContextEPKNS0_10TfLiteNodeEi");

static int invoke(void *context, void *node)
{
    const struct eval_tensor *commands = operand(context, node, 0);
    uint64_t addresses[3];
    size_t sizes[3];
    for (int region = 0; region < 3; region++) {
        const struct eval_tensor *tensor = operand(context, node, 1 + region);
        addresses[region] = (uintptr_t)tensor->data;
        sizes[region] = (size_t)tensor->dims->data[0];
    }
    struct ethosu_driver *driver = ethosu_reserve_driver();
    const int status =
        ethosu_invoke_v3(driver, commands->data, commands->dims->data[0], addresses, sizes, 3, NULL);
    ethosu_release_driver(driver);
    return status != 0;
}

_Bool register_ethos_u(struct resolver *resolver);

_Bool register_ethos_u(struct resolver *resolver)
{
    struct registration *spare = resolver->methods->find_custom(resolver, "CIRCULAR_BUFFER");
    if (spare) {
        *spare = (struct registration){NULL, NULL, NULL, invoke, NULL, spare->builtin_code, "ethos-u"};
    }
    return spare != NULL;
}
