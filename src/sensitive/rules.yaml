# Rules on a column's name, comment and type. Among several matches, the one that ends last wins, and then the longest.
#
# terms:     English and pinyin match whole words, written apart or together; Chinese matches anywhere.
# of_people: terms that count only next to a word for a person, or in a table about people.
# types:     what the column may be declared as.
# things:    true where a company or a product can have one too, which is not personal.

rules:
  - info_type: NATIONAL_ID
    label: SPI
    types: [text, integer]
    terms: [id card, id card no, id card number, id no, id number, identity card, identity no, identity number, national id, citizen id, ssn,
            social security, cert no, sfz, sfzh, sfzhm, zjhm, shen fen zheng, 身份证, 证件号]
  - { info_type: PASSPORT, label: SPI, types: [text, integer], terms: [passport, 护照] }
  - info_type: DRIVER_LICENSE
    label: SPI
    types: [text, integer]
    terms: [driver license, drivers license, driver licence, driving licence, driving license, 驾驶证, 驾照]
  - info_type: INSURANCE_ID
    label: SPI
    types: [text, integer]
    terms: [insurance no, insurance number, medicare, medicaid, 医保卡, 医保号, 社保卡, 社保号]
  - info_type: BANK_ACCOUNT
    label: SPI
    types: [text, integer]
    terms: [bank account, bank acct, iban, account number, yhzh, 银行账号, 银行帐号, 银行账户, 收款账号]
  - info_type: PAYMENT_CARD
    label: SPI
    types: [text, integer]
    terms: [bank card, credit card, debit card, card no, card number, cvv, cvc, yhkh, 银行卡, 信用卡]
  - info_type: CREDENTIAL
    label: SPI
    types: [text]
    terms: [password, passwd, pwd, passphrase, secret, private key, api key, access token, refresh token, 密码, 口令, 密钥, 私钥]
  - info_type: HEALTH
    label: SPI
    types: [text, integer]
    terms: [diagnosis, allergy, allergies, medical history, blood type, disability, 诊断, 病史, 过敏, 血型, 健康状况, 残疾]
  - info_type: BIOMETRIC
    label: SPI
    types: [text]
    terms: [face feature, voice print, 人脸, 声纹, 虹膜]
    of_people: [finger print, 指纹]
  - { info_type: RELIGION, label: SPI, types: [text, integer], terms: [religion, zjxy, 宗教] }
  - { info_type: ETHNICITY, label: SPI, types: [text, integer], terms: [ethnicity, ethnic group, min zu, 民族], of_people: [race] }
  - { info_type: POLITICAL_STATUS, label: SPI, types: [text, integer], terms: [political status, zzmm, 政治面貌, 党派] }
  - info_type: INCOME
    label: SPI
    types: [text, integer, fraction]
    terms: [salary, wage, wages, annual income, monthly income, 工资, 薪资, 薪酬, 年薪, 月薪]
    of_people: [income, 收入]
  - info_type: LOCATION
    label: SPI
    types: [text, fraction]
    things: true
    terms: [latitude, longitude, lat, lng, lon, gps, 经度, 纬度]

  - info_type: PERSON_NAME
    label: PII
    types: [text]
    terms: [real name, true name, first name, last name, middle name, given name, family name, surname, consignee, xm, xing ming,
            姓名, 收货人, 收件人, 联系人, 户名]
    of_people: [name, full name, 名字]
  - info_type: PHONE
    label: PII
    types: [text, integer]
    things: true
    terms: [phone, mobile, telephone, cell phone, tel, msisdn, sjh, sjhm, lxdh, shou ji, dian hua, 手机, 电话, 联系方式]
  - { info_type: EMAIL, label: PII, types: [text], things: true, terms: [e mail, email address, email addr, mail address, dzyx, 邮箱, 电子邮件] }
  - { info_type: ADDRESS, label: PII, types: [text], things: true, terms: [address, addr, street, jtzz, di zhi, 地址, 住址] }
  - info_type: BIRTH_DATE
    label: PII
    types: [text, integer, time]
    terms: [birth day, birth date, date of birth, dob, csrq, 生日, 出生日期, 出生年月]
  - { info_type: GENDER, label: PII, types: [text, integer, boolean], terms: [gender, sex, xb, xing bie, 性别] }
  - { info_type: AGE, label: PII, types: [text, integer], things: true, terms: [年龄], of_people: [age] }
  - { info_type: IP_ADDRESS, label: PII, types: [text, integer], things: true, terms: [ip, ip address, ip addr, ip 地址] }
  - { info_type: DEVICE_ID, label: PII, types: [text], terms: [device id, imei, imsi, idfa, oaid, android id, mac address, 设备号] }
  - { info_type: LICENSE_PLATE, label: PII, types: [text], terms: [license plate, licence plate, plate no, plate number, cph, 车牌] }
  - { info_type: USERNAME, label: PII, types: [text], terms: [user name, login name, nick name, screen name, 用户名, 登录名, 昵称] }
  - { info_type: SOCIAL_ACCOUNT, label: PII, types: [text, integer], terms: [open id, union id, we chat, wei xin, qq, 微信号] }

# Before a term, or anywhere in a table's name.
people: [user, users, customer, customers, cust, member, members, employee, employees, emp, staff, person, people, student, teacher,
         patient, doctor, contact, buyer, payer, payee, receiver, recipient, driver, applicant, holder, cardholder,
         用户, 客户, 会员, 员工, 买家, 持卡人]

# Before a term, these make it a thing's.
things: [company, corp, org, shop, store, warehouse, supplier, vendor, product, goods, brand, school, hospital, dept, server, host,
         file, image, img, url, link, web, callback, notify, 公司, 企业, 机构, 店铺, 门店, 仓库, 商品, 学校, 医院, 服务器, 文件, 图片, 链接, 回调]

# After a term, these make the column describe the value instead of holding it.
descriptions: [id, type, kind, flag, status, state, verified, confirmed, valid, enabled, required, count, cnt, times, total, length, len,
               time, date, dt, at, expiry, source, brand, model, level, template, policy, format,
               类型, 类别, 状态, 标志, 标识, 次数, 数量, 人数, 长度, 时间, 日期, 有效期, 来源, 品牌, 型号, 模板]

# At the start, these make the column an answer about the value.
questions: [is, has, need, allow, enable, show, 是否]
