/* `list_inputs OPTIONS FILE...` prints a line for each file: whether its inputs are complete, and their paths. */

#include "clspec.c"

int main(int count, char **words)
{
    for (int i = 2; i < count; i++) {
        clspec_buffer source = CLSPEC_EMPTY_BUFFER;
        clspec_unit unit = {NULL, 0, words[1], NULL, 0, NULL, NULL, 1, 1};
        clspec_inputs all;
        clspec_read_file(words[i], &source);
        unit.source = clspec_text_of(&source), unit.length = source.size;
        clspec_read_inputs(&all, &unit);
        printf("%d", all.complete);
        for (size_t j = 2; clspec_input_at(&all, j); j++)
            printf("\t%s", clspec_input_at(&all, j)->path.data);
        puts("");
        clspec_free_inputs(&all);
        free(source.data);
    }
    return 0;
}
