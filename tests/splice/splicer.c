/* Runs the dispatcher's source matcher on files: `splicer OPTIONS FILE...`.
   Writes FILE.spliced where it adds copies, and prints what the survey says of each file. */

#include "clspec.c"

int main(int count, char **arguments)
{
    int i, j;
    for (i = 2; i < count; i++) {
        clspec_buffer source = CLSPEC_EMPTY_BUFFER, spliced = CLSPEC_EMPTY_BUFFER, path = CLSPEC_EMPTY_BUFFER;
        clspec_survey survey;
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
        clspec_survey_build(exact, source.size, arguments[1], &survey);
        for (j = 0; j < 32; j++)
            printf("%02x", survey.digest[j]);
        printf(" %d%s\n", survey.complete, survey.switches.data ? survey.switches.data : "");
        clspec_free_buffer(&survey.switches);
        clspec_free_buffer(&source);
        clspec_free_buffer(&spliced);
        clspec_free_buffer(&path);
        free(exact);
    }
    return 0;
}
