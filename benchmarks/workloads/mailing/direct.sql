COPY (SELECT customer, trim(name), lower(trim(mail)), replace(phone[7:], '-', ''), year(joined),
             'Dear ' || upper(trim(name)[1]) || '.', phone[2:4]
      FROM customers() WHERE contains(mail, '@')) TO 'OUT/mailing.csv';
