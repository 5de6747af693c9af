"""Answers that the page and the terminal must show alike."""

_ONE_LINE = r"""
2**10
2**10 and 3**4
2**10和3**4，x**n与y**m
2**3**2 = a**b**c
(a)**2 + (b)**2, 2**(n+1) - 3**(n-1), 2**-1 + 3**-2, 2.**3 + 4.**2
长**2+宽**2
138****5678
电话138****5678，备用139****1234
6222 **** **** 1234, ****1234, 张**，李**，王*三 和 李*四，张***李***
尾号**34，卡号**56
SELECT COUNT(*), SUM(x)/COUNT(*) FROM t
COUNT(*)和COUNT(*)
a*b*c, 长*宽*高, (a+b)*(c+d)*(e)
3 * 4 * 5
f(*args, **kwargs) or g(*args, **kwargs)
**a,**b，**c，**d
*args and **kwargs, then **options
int *p = *q; char **argv, **envp
__init__.py, _private_, __name__ == "__main__", snake_case_name
\\server\hr and \\server\c$\_old\#1\[x]\(y)\.ssh
C:\*.txt or D:\*.csv, C:\**\a\**
*.py or *.txt, /a/*/b/*.c, **/a/**, src/**/*.js,**/*.ts, *2024*.log, *_test.py or test_*
\(x_1\) + \(x_2\), \[a_i\], $a_1 * b_1 * c$, $x^* + y^*$, \{1\}, 5\%
~5 to ~10, 10~20 or 30~40, 5~~10 和 20~~30, ~/a and ~/b
List<int>, Map<K, List<V>>, a<b and c>d, <T>
&copy &copy; &amp; &lt; &#65; a=1&reg=2, AT&T
https://a.test/?x=1&copy=2&amp;y=a_b_c*d*e
handlers[0](event), f[x](y), 5![a](b), [1][2]
[1]: kept
2025.
2025. That was the year.
007. Bond
3) three
>=5 is needed
>5 items
> 100 元
>>> print(1)
- 5
+ 5 points
* * * * * backup.sh
******
_____
#1 in C#
"""

AS_WRITTEN = [
    *_ONE_LINE.strip().splitlines(),
    "C:\\logs\\\nD:\\logs\\",
    "2019. Founded\n2025. Sold",
    "1. first\n1. joint first\n3. third",
    "Password:\n******",
    "100\n- 30\n+ 5\n= 75",
    "x\n=\ny",
    "$$\na\n- b\n* c\n$$",
    "\\[\na_1 \\\\\n- b_1\n\\]",
    "| name | value |\n|---|---|\n| |x| | 3 |",
]

BOLD = {
    "请在OA**系统**中": ["系统"],
    "**“系统”**中": ["“系统”"],
    "在**《手册》**里，**结论：**好": ["《手册》", "结论："],
    "打开OA**“系统”**V2": ["“系统”"],
    "请在**OA**系统中等**15**天，付**100元**/月": ["OA", "15", "100元"],
    "**Total:**5, (**-5%**), **$3**.": ["Total:", "-5%", "$3"],
    "**2**10 = 1024** and 3**4": ["2**10 = 1024"],
    "电话**138****5678**，用**COUNT(*)**统计": ["138****5678", "COUNT(*)"],
    "**首先，**登录。**First,** log in.": ["首先，", "First,"],
    "2**10 is **1024**": ["1024"],
    "**kwargs is **optional**": ["optional"],
    "**a*b**/**__init__.py**": ["a*b", "__init__.py"],
}


def without_marks(text, bold_parts):
    for part in bold_parts:
        text = text.replace(f"**{part}**", part)
    return text
