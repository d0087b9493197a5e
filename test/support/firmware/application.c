/* Uses model.c as firmware would: application INPUTS OUTPUTS COUNT.
 *
 * It runs the self-test, then each sample, and after a reset the first one again. It ends with the
 * self-test's result, and describes the inputs and outputs on its standard error.
 */
#include "model.h"

#include <stdio.h>
#include <stdlib.h>

static void describe(const struct model_tensor *tensor)
{
    for (; tensor->name; tensor++) {
        fprintf(stderr, "%s%c%d %.9g %ld %d", tensor->name, 0, (int)tensor->type,
                (double)tensor->scale, (long)tensor->zero_point, tensor->is_state);
        for (size_t axis = 0; axis < tensor->rank; axis++) {
            fprintf(stderr, " %zu", tensor->shape[axis]);
        }
        fputc(0, stderr);
    }
}

static void infer(FILE *inputs, FILE *outputs)
{
    for (size_t i = 0; model_input(i); i++) {
        if (fread(model_input(i), model_inputs[i].size, 1, inputs) != 1) {
            abort();
        }
    }
    if (model_run() != 0) {
        abort();
    }
    for (size_t i = 0; model_output(i); i++) {
        fwrite(model_output(i), model_outputs[i].size, 1, outputs);
    }
}

int main(int argc, char **argv)
{
    const int status = argc == 4 ? model_self_test() : 100;
    if (status != 0) {
        return status;
    }
    FILE *inputs = fopen(argv[1], "rb"), *outputs = fopen(argv[2], "wb");
    for (int left = atoi(argv[3]); left > 0; left--) {
        infer(inputs, outputs);
    }
    rewind(inputs);
    model_reset();
    infer(inputs, outputs);
    describe(model_inputs);
    describe(model_outputs);
    return fclose(inputs) || fclose(outputs);
}
