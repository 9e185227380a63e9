/* Small real-world files, and the records or the error that each produces. */
#include "read_fixture.h"

#define AGES "name:string,age:int64", "[('Sam', 23), ('Mary', 34)]"
#define TOKENS(...)                                                                                \
    .nulls = (const char *const[]){__VA_ARGS__},                                                   \
    .null_count = sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)

/* clang-format off */
static const struct {
    const char *text;
    kf_read_options options;
    const char *fields, *records;
} valid_cases[] = {
    /* Dialects that need no option. */
    {"name,age\nSam,23\nMary,34\n", {}, AGES},
    {"name;age\nSam;23\nMary;34", {}, AGES},
    {"name\tage\r\nSam\t23\r\nMary\t34\r\n", {}, AGES},
    {"name|age|\nSam|23|\nMary|34|\n", {}, AGES},
    {"name,age\nSam,23,\nMary,34,\n", {}, AGES},
    {"name,age,,\r\nSam,23,,\r\nMary,34\r\n", {}, AGES},
    {"name,age\rSam,23\rMary,34\r", {}, AGES},
    {"\xef\xbb\xbf\"name\",\"age\"\r\n\"Sam\",\"23\"\r\n\"\",\"\"\r\n\"Mary\",\"34\"", {}, AGES},
    {"name,age\n\"Sam\",\"23\"\n\"Mary\",\"34\"\n", {}, AGES},
    {"\n\r\nname,age\n\nSam,23\n  \n,\nMary,34\n\n,\n", {}, AGES},
    {" name , age \nSam, 23\n \"Mary\" ,34 \n", {}, AGES},
    {"Ages\nname,age\nSam,23\nMary,34\n", {}, AGES},
    {"Ages;\n;\nname;age\nSam;23\nMary;34\n", {}, AGES},
    {"Ages, as of May, 2024\n\nname,age\nSam,23\nMary,34\n", {}, AGES},
    {"sep=;\nname;age\nSam;23\nMary;34\n", {}, AGES},
    {"# a 5\" remark\n# one, two\nname,age\nSam,23\nMary,34\n", {}, AGES},
    {"# made by a program\n# name,age\nSam,23\nMary,34\n", {}, AGES},
    {"#,name\n1,Sam\n", {}, "#:int64,name:string", "[(1, 'Sam')]"},
    {"Towns\n\nname,town\nSam,Ash\n", {}, "name:string,town:string", "[('Sam', 'Ash')]"},
    {"a;b\n1,5;x,y\n-2;z\n", {}, "a:float64,b:string", "[(1.5, 'x,y'), (-2.0, 'z')]"},
    {"a;b\n1.234;2.5\n", {}, "a:float64,b:float64", "[(1.234, 2.5)]"},
    {"a,b\nx;y;z,1\n", {}, "a:string,b:int64", "[('x;y;z', 1)]"},
    {",a,a,a_2\n0,1,2,3\n", {}, "c1:int64,a:int64,a_2:int64,a_2_2:int64", "[(0, (1, 2, 3))]"},
    {"land,2019,2020\nUK,1,2\n", {}, "land:string,2019:int64,2020:int64", "[('UK', (1, 2))]"},
    {"full name\nSam Roe\n", {}, "full name:string", "['Sam Roe']"},
    {"a,b\n", {}, "a:null,b:null", "[]"},
    {"a, b, c\n1, x y , \" z\"\n", {}, "a:int64,b:string,c:string", "[(1, ('x y', ' z'))]"},
    {"a,b\n1, x \n", {}, "a:int64,b:string", "[(1, ' x ')]"},

    /* Quotes. */
    {"\"a\n\"\"b\",c\n\"1,\r\n\"\"\",\"\"\n", {}, "a\n\"b:string,c:string", "[('1,\\r\\n\"', '')]"},
    {"a,b\n5\" disk,say \"hi\"\n", {}, "a:string,b:string", "[('5\" disk', 'say \"hi\"')]"},
    {"a,b\n\"1\",2\n\"NA\",\"3\"\n", {}, "a:string,b:int64", "[('1', 2), ('NA', 3)]"},
    {"\"a\",\"b\"\n\"x\",\"\"\n\"y\",1\n", {}, "a:string,b:int64", "[('x', None), ('y', 1)]"},
    {"a,b\nx,\"\"\ny,1\n", {}, "a:string,b:string", "[('x', ''), ('y', '1')]"},

    /* Types and nulls. */
    {"zip\n007\n7\n", {}, "zip:string", "['007', '7']"},
    {"job\n123\n123.0\n123.batch\n", {}, "job:string", "['123', '123.0', '123.batch']"},
    {"x\n1\n.5\n1e3\n-0\n+2.\n-inf\nNaN\n", {}, "x:float64", "[1.0, 0.5, 1000.0, -0.0, 2.0, -inf, nan]"},
    {"x\n18446744073709551615\n0\n", {}, "x:uint64", "[18446744073709551615, 0]"},
    {"x\n18446744073709551615\n-1\n", {}, "x:string", "['18446744073709551615', '-1']"},
    {"x\n9007199254740993\n0.5\n", {}, "x:string", "['9007199254740993', '0.5']"},
    {"x\n9007199254740992\n100000000000000000000\n0.5\n", {}, "x:float64", "[9007199254740992.0, 1e+20, 0.5]"},
    {"x\n7e400\n1\n", {}, "x:string", "['7e400', '1']"},
    {"a,b,c\nNA,N/A,NULL\n1,x,\n", {}, "a:int64,b:string,c:null", "[(None, ('N/A', None)), (1, ('x', None))]"},
    {"p,q\n,1\n,\n", {}, "p:null,q:int64", "[(None, 1), (None, None)]"},
    {"s,t\nx,y\n\\N,\n\\N,z\n", {}, "s:string,t:string", "[('x', 'y'), (None, None), ('\\\\N', 'z')]"},

    /* Options. */
    {"junk\n\"\nname,age\nSam,23\nMary,34\n", {.skip = 2}, AGES},
    {"%\nname,age\n% \"a,b\nSam,23\n %,1\nMary,34\n", {.comment = "%"}, AGES},
    {" name \t age\nSam 23 \r\n\n\"Mary\"  34\n", {.delimiter = "whitespace"}, AGES},
    {"name:age\n'Sam':23\nMary:34\n", {.delimiter = ":", .quote = "'"}, AGES},
    {"Sam,23\nMary,34\n", {.names = "name, age"}, AGES},
    {"name,age\nSam,23\nx\n\"y,2\nz,3,4\n\xff,5\nMary,34\n", {.skip_bad_rows = true}, AGES},
    {"name,age\nSam,23\nx,old\nMary,34\n", {.types = "age=int64", .skip_bad_rows = true}, AGES},
    {"age,x,name\n23,,Sam\n34,,Mary\n", {.columns = "name,age"}, AGES},
    {"# from\tto\n1\t3\n", {.no_header = true}, "c1:int64,c2:int64", "[(1, 3)]"},
    {"1,5;2,5\n", {.no_header = true}, "c1:float64,c2:float64", "[(1.5, 2.5)]"},
    {"a|b\n\"x|y\"\n", {.quote = "none"}, "a:string,b:string", "[('\"x', 'y\"')]"},
    {"a\n1,5\n", {.decimal = ","}, "a:float64", "[1.5]"},
    {"a;b\n1.234;2,5\n", {.decimal = ","}, "a:string,b:float64", "[('1.234', 2.5)]"},
    {"a,b\n-999,?\n1,\"?\"\n", {TOKENS("-999", "?")}, "a:int64,b:string", "[(None, None), (1, '?')]"},
    {"k\ncaf\xe9\n", {.encoding = "ISO-8859-1"}, "k:string", "['caf\xc3\xa9']"},
    {"", {.names = "a"}, "a:null", "[]"},
    {"a,b,c,d,e\n007,1,-128,TRUE,0.1\n1e2,2,NA,0,\n", {.types = "a=uint16,b=string,c=int8,d=bool,e=float32"},
     "a:uint16,b:string,c:int8,d:bool,e:float32", "[(7, ('1', -128, True, 0.1)), (100, ('2', None, False, None))]"},
};

static const struct {
    const char *text;
    kf_read_options options;
    const char *location, *hint;
} invalid_cases[] = {
    {"a|b\n1|x\n\n2|y|z\n3\n", {}, "in.csv, line 4: the row has 3 cells, but the header has 2", "--bad-rows skip"},
    {"a,b\n\"1\n\n\",2\n3\n", {}, "line 5: the row has 1 cell,", "--delimiter"},
    {"a,b\nr1,1,2\nr2,3,4\n", {}, "line 2: the row has 3 cells", "--skip"},
    {"a,b,\n1,2,\n# end\n", {}, "line 3", "--comment"},
    {"a,b\n1,2\n3,\"x\n4,5\n", {}, "line 3: a quote is opened and never closed", "--quote none"},
    {"a,\"b\n1,2\n", {}, "line 1: a quote is opened", "--quote none"},
    {"a,b\n1,\"x\"y\n", {}, "line 2: text follows the quote", "--quote none"},
    {"a,b\n1,\"x\ncaf\xe9\"\n", {}, "line 3: the text is not UTF-8", "--encoding"},
    {"caf\xe9,b\n", {}, "line 1: the text is not UTF-8", "--encoding"},
    {"a\nb\n\x81\n", {.encoding = "WINDOWS-1252"}, "line 3", "--encoding"},
    {"a\n", {.encoding = "runes"}, "runes", "--encoding"},
    {"1,3\n1,6\n", {}, "line 1: this line has numbers", "--no-header"},
    {"1 2 0.5\n3 4 0.5\n", {}, "line 1: the cells seem to be separated by spaces", "--delimiter whitespace"},
    {"a,b\r1,\"x\ny\"\r2,z\r", {}, "line 1", "one kind of line end"},
    {"Sam,23\nMary,34\n", {}, "line 1", "--names"},
    {"Sam,2001\nMary,2002\n", {}, "line 1", "--no-header"},
    {"name\nDoe, Jane\nRoe, Jim\n", {}, "line 1: this line has one cell", "--skip"},
    {"Towns\nname;town\nSam;Ash\n", {}, "line 1: this line has one cell", "--skip"},
    {"# one, two\nname,town\nSam,Ash\n", {}, "line 1", "--comment"},
    {"a,b;c\nd,e;f\n", {}, "could be ',' or ';'", "--delimiter"},
    {"a;b\n1.234;2,5\n", {}, "\"b\" has numbers with a comma and field \"a\"", "--decimal"},
    {"a;b\n1.5;x\n2,5;y\n", {}, "\"a\"", "--decimal"},
    {"a,b\n1,2\n1,128\nx,3\n", {.types = "a=int8,b=int8"}, "line 3: \"128\" in field \"b\" is not int8", "--types"},
    {"a\n-1\n", {.types = "a=uint64"}, "line 2", "uint64"},
    {"a\n1.5\n", {.types = "a=int64"}, "line 2", "int64"},
    {"a\n1e39\n", {.types = "a=float32"}, "line 2", "float32"},
    {"a\n1\n", {.types = "a=int8[2]"}, "--types", "single value"},
    {"1,2,3\n", {.names = "a,b"}, "line 1: the row has 3 cells", "--names gives 2"},
    {"\n", {}, "in.csv is empty", "--names"},
    {"a\n", {.delimiter = "::"}, "--delimiter", "one ASCII character"},
    {"a\n", {.delimiter = "\""}, "--quote", "delimiter"},
};

static const struct {
    const char *text;
    kf_read_options options;
    const char *notice;
} notice_cases[] = {
    {"Title\n# x\na,b\n1,2\n", {}, "in.csv: skipped 2 lines above the table"},
    {"a,b\n1,2\n,\n3,4\n,\n,\n", {}, "skipped 3 empty rows"},
    {"a,b\n1\n1,2\n3,4\n5,6\n7\n", {.skip_bad_rows = true}, "skipped 2 bad rows"},
    {"a,a\n1,2\n", {}, "repeats \"a\""},
    {"a,b\nx,2\ny,\"1,234.5\"\n", {}, "field \"b\" is read as text"},
    {"a;b\n1.2.2024;1.234,5\n", {}, "field \"b\" is read as text"},
    {"a\tb\n10.100.200.1\t2,5\n", {}, "field \"b\" is read as text"},
    {"land,2001\nUK,7\n", {}, "--no-header"},
};
/* clang-format on */

/* The options unchanged, or with one partition per byte. */
static kf_read_options with_partitioning(kf_read_options options, const char *text,
                                         int one_partition_per_byte)
{
    options.partitions = one_partition_per_byte ? strlen(text) : 0;
    return options;
}

START_TEST(reads_valid_csv)
{
    for (int one_partition_per_byte = 0; one_partition_per_byte < 2; one_partition_per_byte++) {
        kf_read_options options = with_partitioning(valid_cases[_i].options, valid_cases[_i].text,
                                                    one_partition_per_byte);
        read_result actual = read_csv(valid_cases[_i].text, &options);
        assert_read(actual, valid_cases[_i].records);
        ck_assert_str_eq(actual.fields, valid_cases[_i].fields);
        ck_assert(!actual.was_inferred);
    }
}
END_TEST

START_TEST(rejects_invalid_csv)
{
    for (int one_partition_per_byte = 0; one_partition_per_byte < 2; one_partition_per_byte++) {
        kf_read_options options = with_partitioning(invalid_cases[_i].options,
                                                    invalid_cases[_i].text, one_partition_per_byte);
        read_result actual = read_csv(invalid_cases[_i].text, &options);
        assert_rejected(actual, invalid_cases[_i].location);
        assert_rejected(actual, invalid_cases[_i].hint);
    }
}
END_TEST

START_TEST(reports_each_assumption_once)
{
    read_result actual = read_csv(notice_cases[_i].text, &notice_cases[_i].options);
    ck_assert_msg(actual.status == KF_OK, "%s", actual.text);
    if (test_rank == 0) {
        ck_assert_msg(strstr(actual.notices, notice_cases[_i].notice), "%s", actual.notices);
        ck_assert_str_eq(strchr(actual.notices, '\n'), "\n");
    }
}
END_TEST

START_TEST(pairs_columns_by_name_across_files)
{
    const char *paths[] = {write_test_file("0.csv", ""),
                           write_test_file("1.csv", "k,v\na,1\n"),
                           write_test_file("2.csv", "k,v\n"),
                           write_test_file("3.csv", "Title\nv;k\r\n2,5;b"),
                           nullptr,
                           nullptr};
    read_result actual = read_files(paths, &kf_csv_format, nullptr);
    assert_read(actual, "[('a', 1.0), ('b', 2.5)]");
    paths[4] = write_test_file("4.csv", "k,w\nc,3\n");
    actual = read_files(paths, &kf_csv_format, nullptr);
    assert_rejected(actual, "has a field \"v\" but");
    actual = read_files(paths, &kf_csv_format, &(kf_read_options){.columns = "k"});
    assert_read(actual, "['a', 'b', 'c']");
}
END_TEST

static const struct {
    const char *text;
    kf_read_options options;
    const char *lines;
} texts[] = {
    {"", {}, "[]"},
    {"\xef\xbb\xbf", {}, "[]"},
    {"\n", {}, "['']"},
    {"\xef\xbb\xbf a,\"\r\n\r\nNA\r\r\n\\N\nx\ry", {}, "[' a,\"', '', 'NA\\r', '\\\\N', 'x\\ry']"},
    {"a\rb\r", {}, "['a', 'b']"},
    {"a\n#b\n\nc\n", {.skip = 1, .comment = "#"}, "['', 'c']"},
    {"a\n\xc3\nb\n", {.skip_bad_rows = true}, "['a', 'b']"},
    {"1\n22\n", {.types = "line=int32"}, "[1, 22]"},
};

START_TEST(reads_lines)
{
    const char *paths[] = {write_test_file("in.txt", texts[_i].text), nullptr};
    for (int one_partition_per_byte = 0; one_partition_per_byte < 2; one_partition_per_byte++) {
        kf_read_options options =
            with_partitioning(texts[_i].options, texts[_i].text, one_partition_per_byte);
        read_result actual = read_files(paths, &kf_lines_format, &options);
        assert_read(actual, texts[_i].lines);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_execution, close_execution);
    add_table_test(tests, reads_valid_csv, valid_cases);
    add_table_test(tests, rejects_invalid_csv, invalid_cases);
    add_table_test(tests, reports_each_assumption_once, notice_cases);
    tcase_add_test(tests, pairs_columns_by_name_across_files);
    add_table_test(tests, reads_lines, texts);
}
