"""What the headers of several kinds share, in English, Portuguese and health systems' short forms."""

NAME = r"(?:names?|nomes?|nom|nm|no|nombres?)"
BIRTH = r"(?:(?:date ?|dateof)?bi?rth|born|nasc\w*|nac(?:imiento)?|naissance|dob|b)"
NUMBER = r"(?:id|nu|nr|no|num|number|numero|n|cod|code|codigo|co|cd)"
