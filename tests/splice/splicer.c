/* Runs the dispatcher's source matcher on files: `splicer OPTIONS FILE...`.
   Writes FILE.spliced where it adds copies, and prints what the survey says of each file. */

#include "clspec.c"

int main(int count, char **arguments)
{
    int i, j;
    for (i = 2; i < count; i++) {
        clspec_buffer source = CLSPEC_EMPTY_BUFFER, spliced = CLSPEC_EMPTY_BUFFER, path = CLSPEC_EMPTY_BUFFER;
        clspec_buffer switches = CLSPEC_EMPTY_BUFFER;
        clspec_unit unit = {NULL, 0, arguments[1], NULL, 0, NULL, NULL, 0, 1};
        clspec_inputs all;
        char identity[CLSPEC_IDENTITY_SIZE];
        char *exact;
        if (!clspec_read_file(arguments[i], &source))
            return 1;
        exact = (char *)malloc(source.size + !source.size); /* so that a sanitizer sees any read past the end */
        if (source.size)
            memcpy(exact, source.data, source.size);
        clspec_append_text(&path, arguments[i]);
        clspec_append_text(&path, ".spliced");
        remove(path.data);
        if (clspec_splice(exact, source.size, &spliced)) {
            FILE *out = fopen(path.data, "wb");
            if (!out || fwrite(spliced.data, 1, spliced.size, out) != spliced.size || fclose(out))
                return 1;
        }
        unit.source = exact, unit.length = source.size;
        clspec_read_inputs(&all, &unit);
        clspec_identify(&all, arguments[1], "", identity);
        clspec_choose_switches(&all, arguments[1], identity, &switches);
        for (j = 0; j < 32; j++)
            printf("%02x", all.digest[j]);
        printf(" %d%s\n", all.complete, clspec_text_of(&switches));
        clspec_free_inputs(&all);
        clspec_free_buffer(&switches);
        clspec_free_buffer(&source);
        clspec_free_buffer(&spliced);
        clspec_free_buffer(&path);
        free(exact);
    }
    return 0;
}
