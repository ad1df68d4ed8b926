/* The test image, and what each kernel must make of it. */
#ifndef REFERENCE_H
#define REFERENCE_H

enum { WIDTH = 1034, LEVELS = 256 };

static int clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

/* Rings with sensor noise, under a lamp that flickers from row to row. */
static void make_image(unsigned char *image, int height)
{
    unsigned noise = 1;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < WIDTH; x++) {
            const int dx = x - WIDTH / 2, dy = y - height / 2;
            noise = noise * 1664525u + 1013904223u;
            image[y * WIDTH + x] = (unsigned char)((dx * dx + dy * dy) / 97 % 128 + y * 37 % 90 + (noise >> 27));
        }
}

static void reference_level_rows(const unsigned char *input, unsigned char *output, int height)
{
    for (int row = 0; row < height * WIDTH; row += WIDTH) {
        int sum = 0;
        for (int x = 0; x < WIDTH; x++)
            sum += input[row + x];
        for (int x = 0; x < WIDTH; x++)
            output[row + x] = (unsigned char)clamp(input[row + x] + LEVELS / 2 - sum / WIDTH, 0, LEVELS - 1);
    }
}

static void reference_blur(const unsigned char *input, unsigned char *output, int height)
{
    for (int y = 0; y < height; y++)
        for (int x = 0; x < WIDTH; x++) {
            int sum = 8;
            for (int j = -1; j <= 1; j++)
                for (int i = -1; i <= 1; i++)
                    sum += input[clamp(y + j, 0, height - 1) * WIDTH + clamp(x + i, 0, WIDTH - 1)] * (i ? 1 : 2) *
                           (j ? 1 : 2);
            output[y * WIDTH + x] = (unsigned char)(sum / 16);
        }
}

static void reference_histogram(const unsigned char *input, unsigned *counts, int height)
{
    for (int i = 0; i < height * WIDTH; i++)
        counts[input[i]]++;
}

#endif
